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
