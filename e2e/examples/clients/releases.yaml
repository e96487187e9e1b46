# Releases with a known defect, each paired with a correct program. "make client-releases" runs this file five times,
# and asserts that each failure has the reported symptom.
version: 1
include:
  # https://github.com/kubernetes-client/javascript/issues/1933
  - name: expired
    kubernetes: 1.35
    focus: client/expired
    clients:
      - name: js 1.0.0-rc6
        run: $CLIENTS/js-1.0.0-rc6/bin/node $CLIENTS/js-1.0.0-rc6/informer.mjs
        knownIssues: {scenario: client/expired, violation: hot-loop, cause: The informer keeps its version after a 410.}
      - name: js 1.0.0
        run: $CLIENTS/js-1.0.0/bin/node $CLIENTS/js-1.0.0/informer.mjs

  # https://github.com/kubernetes-client/javascript/issues/3020
  - name: long-watch
    kubernetes: 1.35
    focus: client/long-watch
    clients:
      - name: js 2.0.0
        run: $CLIENTS/js-2.0.0/bin/node $CLIENTS/js-2.0.0/informer.mjs
        knownIssues: {scenario: client/long-watch, violation: cuts-watch, cause: The library's 30 s timeout covers the whole watch.}
      - name: js 2.0.1
        run: $CLIENTS/js-2.0.1/bin/node $CLIENTS/js-2.0.1/informer.mjs

  - name: split-event
    kubernetes: 1.35
    focus: client/split-event
    clients:
      - name: python 25.3.0
        run: $CLIENTS/python-25.3.0/bin/python python/plain.py
        knownIssues: {scenario: client/split-event, violation: client-exited, cause: The library decodes each chunk by itself.}
      - name: python 29.0.0
        run: $CLIENTS/python-29.0.0/bin/python python/plain.py

  - name: missed-delete
    kubernetes: 1.35
    focus: client/missed-delete
    clients:
      - name: kr8s 0.20.14
        run: $CLIENTS/kr8s-0.20.14/bin/python kr8s/again.py
        knownIssues: &noList {scenario: client/missed-delete, violation: wrong-belief, cause: It watches again with no version and no LIST.}
      - name: python 35.0.0
        run: $CLIENTS/python-35.0.0/bin/python python/retry.py
        knownIssues: *noList
      - &correct
        name: js 2.0.2
        run: $CLIENTS/js-2.0.2/bin/node $CLIENTS/js-2.0.2/informer.mjs

  - name: empty-watches
    kubernetes: 1.35
    focus: client/empty-watches
    clients:
      - name: kr8s 0.20.14
        run: $CLIENTS/kr8s-0.20.14/bin/python kr8s/again.py
        knownIssues: &noPause {scenario: client/empty-watches, violation: hot-loop, cause: It watches again with no pause.}
      - name: python 35.0.0
        run: $CLIENTS/python-35.0.0/bin/python python/plain.py
        knownIssues: *noPause
      - *correct
