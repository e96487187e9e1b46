# Stacks that people run. Each is a cell that fails in one part, beside a twin that has the fix and passes.
# "make stacks" runs them, and docs/stacks.md tells them.
version: 1
include:
  # kine that claims to be an old etcd. The twin runs every default scenario.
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
    kine: 0.17.6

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
