# The newest releases of each store, under random faults. "make robustness" runs it, each time with new seeds.
version: 1
kubernetes: 1.37
etcd: [3.5, 3.6, 3.7]
suites: robustness
duration: 5m
include:
  - {kubernetes: 1.37, kine: 0.17}
