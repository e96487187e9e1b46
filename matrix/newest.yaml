# The newest releases and kine, which default.yaml omits to stay fast. "make newest" runs it.
version: 1
kubernetes: 1.37
etcd: [3.5.12, 3.7]
include:
  - {kubernetes: 1.36, etcd: 3.7}
  - {kubernetes: 1.37, etcd: 3.6, upgrade: {to: 3.7}, suites: all}
  - {kubernetes: [1.36, 1.37], kine: 0.17}
