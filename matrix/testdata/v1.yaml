# A version 1 file with every key but binaries. Every later release must read it as v1.cells.json says.
version: 1
kubernetes: [1.30, 1.35.12]
etcd: [3.5.12, 3.6]
apiserverArgs: [--v=2]
suites: [watchlist, storage]
exclude:
  - kubernetes: 1.30
    etcd: 3.6
include:
  - name: Slow progress
    kubernetes: 1.36
    etcd: 3.5.21
    progressNotify: 1m
    apiserverArgs: [--feature-gates=WatchList=false]
    etcdArgs: [--snapshot-count=100]
    etcdProxy: true
    aggregated: strip
    focus: [watchlist/aggregated]
    knownIssues:
      - scenario: watchlist/*
        violation: no-end-marker
        cause: The server strips the options.
        link: https://example.com/issues/1
        when:
          kubernetes: ">=1.34"
          etcd: "3.5"
          gates: {WatchList: false}
          watchCache: true
          etcdProxy: true
          progressNotifyAtLeast: 3s
  - name: upgrade
    kubernetes: 1.36
    etcd: 3.5.21
    etcdMembers:
      - version: 3.5.12
      - advertiseHost: etcd-2.invalid
      - {}
    upgrade: {to: 3.6, skipRestart: true, skipRevisionBump: true}
    suites: [upgrade]
  - name: images
    kubernetes: 1.33
    etcd: 3.6
    progressNotify: off
    images: {node: "example.com/node:v1.33.0", etcd: "example.com/etcd:3.6.0"}
  - kcp: 0.26.0
    etcd: 3.5.21
    knownIssues:
      - scenario: wildcard/informer
        violation: relist-storm
        when: {kcp: "<0.27"}
