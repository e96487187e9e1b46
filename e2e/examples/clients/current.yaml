# "make clients" installs these releases, runs them, and writes the table of docs/real-clients.md.
version: 1
kubernetes: 1.36
suites: client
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
    knownIssues:
      - scenario: [client/reset, client/expired, client/missed-delete, client/bad-start, client/throttled, client/unavailable,
          client/server-error, client/restart]
        violation: client-exited
        cause: The library raises an exception, and the loop does not catch it.
      - &noPause
        scenario: client/empty-watches
        violation: hot-loop
        cause: The library watches again with no pause.

  - name: python-retry
    run: $CLIENTS/python-35.0.0/bin/python python/retry.py
    knownIssues:
      - scenario: [client/reset, client/missed-delete, client/throttled, client/unavailable, client/server-error, client/restart]
        violation: wrong-belief
        cause: The loop watches again with no version and no LIST.
      - *noPause

  - name: python-relist
    run: $CLIENTS/python-35.0.0/bin/python python/relist.py

  - name: kr8s
    run: $CLIENTS/kr8s-0.20.14/bin/python kr8s/plain.py
    knownIssues:
      - scenario: [client/close, client/reset, client/missed-delete, client/bad-start, client/empty-watches, client/throttled,
          client/unavailable, client/restart]
        violation: client-exited
        cause: The library returns or raises an exception when a watch ends, and the loop does not call it again.
      - scenario: client/expired
        violation: hot-loop
        cause: The library answers a 410 by watching from the same version, with no pause.
      - scenario: client/server-error
        violation: client-exited
        cause: The library takes an ERROR event other than 410 for an object, and crashes on it.

  - name: kubectl
    run: $CLIENTS/kubectl-1.34.3/bin/kubectl get configmaps --watch --output-watch-events -o json
    knownIssues:
      - scenario: [client/close, client/reset, client/expired, client/missed-delete, client/expired-page, client/bad-start,
          client/empty-watches, client/throttled, client/unavailable, client/server-error, client/restart]
        violation: client-exited
        cause: kubectl makes one LIST and one watch, and ends with them.
