# Five public incidents. Each has a cell that fails as reported, and a cell with the fix that passes.
# "make incidents" runs them, and docs/incidents.md describes them.
version: 1
include:
  # 1. Old etcd under a new Kubernetes.
  - name: old-etcd
    kubernetes: 1.36
    etcd: 3.5.12
    focus: consistent-watch/with-bookmarks
    knownIssues:
      - scenario: consistent-watch/with-bookmarks
        violation: in-stream-error
        cause: A watch with bookmarks becomes a streaming list, which needs etcd 3.5.13 or later.
        link: &old-etcd https://github.com/cozystack/cozystack/issues/3080
  - name: old-etcd-fixed
    kubernetes: 1.36
    etcd: 3.5.37
    focus: consistent-watch/with-bookmarks

  # 2. An aggregated API server that forwards WatchList, or strips it.
  - name: aggregated-forwards
    kubernetes: 1.33
    etcd: 3.5.21
    aggregated: forward
    focus: watchlist/aggregated
    knownIssues:
      - scenario: watchlist/aggregated
        violation: request-refused
        cause: The aggregated server turns a plain watch into a streaming list, which a 1.33 host refuses.
        link: &aggregated https://github.com/carvel-dev/kapp-controller/pull/1845
  - name: aggregated-strips
    kubernetes: 1.33
    etcd: 3.5.21
    aggregated: strip
    focus: watchlist/aggregated
    knownIssues:
      - scenario: watchlist/aggregated
        violation: informer-hang
        cause: With the streaming options stripped, no initial-events-end bookmark comes.
        link: *aggregated
  - name: aggregated-fixed
    kubernetes: [1.33, 1.36]
    etcd: 3.5.21
    aggregated: gate-off
    focus: watchlist/aggregated

  # 3. No progress interval on etcd.
  - name: no-interval
    kubernetes: 1.33
    etcd: 3.5.21
    progressNotify: off
    focus: consistent-watch/bookmark-progress
    knownIssues:
      - scenario: consistent-watch/bookmark-progress
        violation: bookmarks-stalled
        cause: By default etcd sends progress only every ten minutes.
        link: https://github.com/kubernetes/kubernetes/pull/111383
  - name: no-interval-fixed
    kubernetes: 1.33
    etcd: 3.5.21
    progressNotify: 5s
    focus: consistent-watch/bookmark-progress

  # 4. An etcd migration that fails half way: a member name that no longer resolves, and two steps that are easy to omit.
  - name: member-name
    kubernetes: 1.33
    etcd: 3.5.37
    etcdMembers: [{}, {advertiseHost: etcd-2.invalid}, {}]
    focus: storage/members
    knownIssues:
      - scenario: storage/members
        violation: member-unresolved
        cause: A healthy member advertises a name that no longer resolves.
        link: https://github.com/cozystack/cozystack/issues/3243
  - name: member-name-fixed
    kubernetes: 1.33
    etcd: 3.5.37
    etcdMembers: [{}, {advertiseHost: localhost}, {}]
    upgrade: {to: 3.6}
    focus: [storage/members, upgrade/rolling]
  - name: no-restart
    kubernetes: 1.36
    etcd: 3.5.12
    upgrade: {to: 3.5.37, skipRestart: true}
    focus: upgrade/progress-support
    knownIssues:
      - scenario: upgrade/progress-support
        violation: in-stream-error
        cause: The API server decides only once whether etcd answers progress requests.
        link: *old-etcd
  - name: no-restart-fixed
    kubernetes: 1.36
    etcd: 3.5.12
    upgrade: {to: 3.5.37}
    focus: upgrade/progress-support
  - name: no-bump
    kubernetes: 1.33
    etcd: 3.5.21
    upgrade: {skipRevisionBump: true}
    focus: upgrade/restore
    knownIssues:
      - scenario: upgrade/restore
        violation: revision-went-back
        cause: A plain restore puts the revision back, and open clients stay stale.
        link: https://github.com/kubernetes/kubernetes/issues/107457
  - name: no-bump-fixed
    kubernetes: 1.33
    etcd: 3.5.21
    focus: upgrade/restore

  # 5. A wildcard watch on kcp. The failure needs a quiet type and an old etcd, not load.
  - name: wildcard
    kcp: 0.26.0
    etcd: 3.5.12
    apiserverArgs: --feature-gates=WatchList=true
    focus: wildcard/most-recent
    knownIssues:
      - scenario: wildcard/most-recent
        violation: too-large-resource-version
        cause: With WatchList on, a bare watch waits for a cache that etcd before 3.5.13 does not bring up to date.
        link: https://github.com/kcp-dev/kcp/issues/4497
  - name: wildcard-fixed
    kcp: 0.26.0
    etcd: 3.5.37
    apiserverArgs: --feature-gates=WatchList=true
    focus: wildcard/most-recent
