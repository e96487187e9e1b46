version: 1
kubernetes: 1.35
clients:
  - name: client-go
    run: $CLIENTS/client-go-0.37.2/informer -protobuf
  - name: controller-runtime
    run: $CLIENTS/controller-runtime-0.25.3/manager -health-probe-bind-address=127.0.0.1:0
    verify: $CLIENTS/controller-runtime-0.25.3/manager -verify
    apply: controller-runtime/crd.yaml
    sample: controller-runtime/widget.yaml
    restart: true
  - name: js
    run: $CLIENTS/js-2.0.2/bin/node $CLIENTS/js-2.0.2/informer.mjs
  - name: python
    run: $CLIENTS/python-35.0.0/bin/python python/plain.py
  - name: python-retry
    run: $CLIENTS/python-35.0.0/bin/python python/retry.py
  - name: python-relist
    run: $CLIENTS/python-35.0.0/bin/python python/relist.py
  - name: kr8s
    run: $CLIENTS/kr8s-0.20.14/bin/python kr8s/plain.py
  - name: kubectl
    run: $CLIENTS/kubectl-1.34.3/bin/kubectl get configmaps --watch --output-watch-events -o json
