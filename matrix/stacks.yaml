# Common stacks. Each has a cell in which one component fails, and a cell with the fix that passes.
# "make stacks" runs them, and docs/stacks.md describes them.
version: 1
include:
  # kine that claims to be an old etcd. The fixed cell uses 0.17.8, because 0.17.6 intermittently fails a default scenario.
  - name: kine-as-old-etcd
    kubernetes: 1.36
    kine: 0.17.6
    kineArgs: --emulated-etcd-version=3.5.12
    focus: consistent-watch/with-bookmarks
    knownIssues:
      - scenario: consistent-watch/with-bookmarks
        violation: in-stream-error
        cause: The API server goes by the version that kine claims.
  - name: kine-as-old-etcd-fixed
    kubernetes: 1.36
    kine: 0.17.8

  # kine that freezes a type's cache under load.
  - name: kine-burst
    kubernetes: 1.36
    kine: 0.14.6
    focus: load/burst
    knownIssues:
      - scenario: load/burst
        violation: cache-frozen
        cause: kine 0.14.6 stops a watch when large events meet progress requests.
  - name: kine-burst-fixed
    kubernetes: 1.36
    kine: 0.17.6
    etcd: 3.6
    focus: load/burst

  # etcd that hides its version from the API server's user.
  - name: etcd-auth
    kubernetes: 1.36
    etcd: 3.6.8
    etcdAuth: true
    focus: consistent-watch/with-bookmarks
    knownIssues:
      - scenario: consistent-watch/with-bookmarks
        violation: in-stream-error
        cause: etcd 3.6.0 to 3.6.11 give their status only to root.
  - name: etcd-auth-fixed
    kubernetes: 1.36
    etcd: 3.6.18
    etcdAuth: true
    focus: [consistent-watch/with-bookmarks, storage]

  # Proxies with a common mistake. The fixed cells run every default scenario.
  - name: nginx-buffering
    kubernetes: 1.34
    etcd: 3.5.37
    front: cd ../e2e/examples/nginx && ./start.sh buffering.conf
    focus: [consistent-watch/same-name, consistent-watch/expired, consistent-watch/prompt]
    knownIssues:
      - {scenario: consistent-watch/same-name, violation: stalled, cause: &buffers By default nginx buffers a watch until it ends.}
      - {scenario: consistent-watch/expired, violation: silent-expiry, cause: *buffers}
      - {scenario: consistent-watch/prompt, violation: held-back, cause: *buffers}
  - name: nginx-timeout
    kubernetes: 1.34
    etcd: 3.5.37
    front: cd ../e2e/examples/nginx && ./start.sh timeout.conf
    focus: consistent-watch/idle
    knownIssues: &cuts-idle
      - scenario: consistent-watch/idle
        violation: idle-cut
        cause: The proxy's timeout is below the minute between bookmarks.
  - name: nginx-fixed
    kubernetes: 1.34
    etcd: 3.5.37
    front: cd ../e2e/examples/nginx && ./start.sh sound.conf
  - name: haproxy-timeout
    kubernetes: 1.34
    etcd: 3.5.37
    front: cd ../e2e/examples/haproxy && ./start.sh timeout.cfg
    focus: consistent-watch/idle
    knownIssues: *cuts-idle
  - name: haproxy-timeout-fixed
    kubernetes: 1.34
    etcd: 3.5.37
    front: cd ../e2e/examples/haproxy && ./start.sh sound.cfg

  # The upgrade that turns on streaming lists, with an old etcd.
  - name: upgrade
    kubernetes: 1.33
    etcd: 3.5.12
    upgrade: {kubernetes: 1.34}
    focus: upgrade/apiserver
    knownIssues:
      - scenario: upgrade/apiserver
        violation: in-stream-error
        cause: From 1.34, a watch with bookmarks becomes a streaming list, which needs etcd 3.5.13 or later.
  - name: upgrade-fixed
    kubernetes: 1.33
    etcd: 3.5.21
    upgrade: {kubernetes: 1.34}
    focus: upgrade/apiserver

  # A race between kine's events and its answers to progress requests.
  - name: kine-old-progress
    kubernetes: 1.36
    kine: 0.17.8
    focus: storage/progress-order
    knownIssues: {scenario: storage/progress-order, violation: out-of-order}
  - {name: kine-old-progress-fixed, kubernetes: 1.36, etcd: 3.6, focus: storage/progress-order}

  # A whole upgrade, whose order decides.
  - name: path
    kubernetes: 1.32
    etcd: 3.5.12
    etcdMembers: 3
    upgrade: {steps: [{kubernetes: 1.33}, {kubernetes: 1.34}, {etcd: 3.5}, {etcd: 3.6}]}
    focus: upgrade/path
    knownIssues: {scenario: upgrade/path, violation: in-stream-error}
  - name: path-fixed
    kubernetes: 1.32
    etcd: 3.5.12
    etcdMembers: 3
    front: cd ../e2e/examples/nginx && ./start.sh sound.conf
    upgrade: {steps: [{etcd: 3.5}, {kubernetes: 1.33}, {kubernetes: 1.34}, {etcd: 3.6}]}
    focus: upgrade/path
