# server.py as it should be, and with each of its mistakes in the scenario that shows it.
kubernetes: [1.32, 1.33, 1.34, 1.35, 1.36]
etcd: 3.6
apiService: {run: python3 -B server.py, sample: note.yaml}
include:
  - {name: under-faults, kubernetes: 1.36, etcd: 3.6, focus: robustness/api-service}
  - name: replays
    kubernetes: 1.36
    etcd: 3.6
    apiService: {run: python3 -B server.py replays, sample: note.yaml}
    focus: consistent-watch/from-list
    knownIssues: {scenario: consistent-watch/from-list, violation: replayed-event}
  - name: ignores-selector
    kubernetes: 1.36
    etcd: 3.6
    apiService: {run: python3 -B server.py ignores-selector, sample: note.yaml}
    focus: consistent-watch/selectors
    knownIssues: {scenario: consistent-watch/selectors, violation: filter-leak}
  - name: omits-deleted
    kubernetes: 1.36
    etcd: 3.6
    apiService: {run: python3 -B server.py omits-deleted, sample: note.yaml}
    focus: consistent-watch/same-name
    knownIssues: {scenario: consistent-watch/same-name, violation: lost-event}
  - name: omits-end-bookmark
    kubernetes: 1.36
    etcd: 3.6
    apiService: {run: python3 -B server.py omits-end-bookmark, sample: note.yaml}
    focus: watchlist/stream
    knownIssues: {scenario: watchlist/stream, violation: no-end-marker}
  - name: reuses-versions
    kubernetes: 1.36
    etcd: 3.6
    apiService: {run: python3 -B server.py reuses-versions, sample: note.yaml}
    focus: consistent-watch/restart
    knownIssues: {scenario: consistent-watch/restart, violation: revision-went-back}
  - name: never-expires
    kubernetes: 1.36
    etcd: 3.6
    apiService: {run: python3 -B server.py never-expires, sample: note.yaml}
    focus: robustness/api-service
    knownIssues: {scenario: robustness/api-service, violation: silent-expiry}
