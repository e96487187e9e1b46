# The known failures of upstream servers, in the format of a matrix file's knownIssues.
# An entry must be exact: if it applies and the scenario passes, the run fails.

- scenario: [consistent-watch/most-recent, wildcard/most-recent]
  violation: too-large-resource-version
  cause: With WatchList on, a bare watch waits for the cache to catch up, and etcd before 3.5.13 is not asked for progress.
  link: https://github.com/kcp-dev/kcp/issues/4497
  when:
    etcd: &no-progress-requests "<3.4.31 || >=3.5.0 <3.5.13"
    gates: {WatchList: true}
    watchCache: true
    # The API server waits 3 s. At a shorter interval, etcd's periodic progress arrives within that wait.
    progressNotifyAtLeast: &cache-wait 3s

- scenario: consistent-watch/not-older-than
  violation: too-large-resource-version
  cause: The cache of a quiet type stays behind, as etcd before 3.5.13 is not asked for progress.
  link: &report https://github.com/cozystack/cozystack/issues/3080
  when:
    etcd: *no-progress-requests
    watchCache: true
    progressNotifyAtLeast: *cache-wait

- scenario: [consistent-watch/with-bookmarks, watchlist/stream, watchlist/encodings]
  violation: in-stream-error
  cause: Streaming lists need progress requests, which the API server turns off for etcd before 3.5.13.
  link: *report
  when:
    etcd: *no-progress-requests
    gates: {WatchList: true}
    watchCache: true

- scenario: storage/request-progress
  violation: progress-unanswered
  cause: etcd before 3.5.13 drops progress requests on a watch that has had no event.
  link: *report
  when:
    etcd: *no-progress-requests

- scenario: storage/delete-at-compaction
  violation: lost-event
  cause: etcd before 3.5.16 drops a delete that is at the compaction revision.
  link: https://github.com/etcd-io/etcd/issues/18089
  when:
    etcd: "<3.4.34 || >=3.5.0 <3.5.16"

- scenario: storage/slow-watcher
  violation: silent-expiry
  cause: etcd before 3.5.13 drops its notice of a compaction if the watch's stream is full.
  link: https://github.com/etcd-io/etcd/issues/17529
  when:
    etcd: "<3.4.31 || >=3.5.0 <3.5.13"

- scenario: storage/future-revision
  violation: out-of-order
  cause: etcd before 3.5.22 and 3.6.2 reports progress from before the start of a watch.
  link: &future-revision https://github.com/etcd-io/etcd/issues/20221
  when:
    etcd: "<3.5.22 || >=3.6.0 <3.6.2"

- scenario: robustness/failover
  violation: duplicate-event
  cause: On etcd before 3.5.22 and 3.6.2, a member that lags takes the API server's watch back, and events come again.
  link: *future-revision
  when:
    etcd: ">=3.4.31 <3.5.0 || >=3.5.13 <3.5.22 || >=3.6.0 <3.6.2"
    watchCache: true

- scenario: [storage/stale-read, robustness/paused-leader]
  violation: not-linearizable
  cause: Before etcd 3.5.28 and 3.6.9, a leader that was paused can answer a linearizable read with an old value.
  link: https://github.com/etcd-io/etcd/issues/20418
  when:
    etcd: "<3.5.28 || >=3.6.0 <3.6.9"

- scenario: storage/progress-order
  violation: out-of-order
  cause: kine 0.17.8 can answer a progress request with a revision that later events have passed.
  link: https://github.com/k3s-io/kine/blob/v0.17.8/pkg/server/watch.go
  when:
    kine: 0.17.8
