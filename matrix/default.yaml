# The default matrix. A minor version means the backend's pinned patch.
version: 1
kubernetes: [1.32, 1.33, 1.34, 1.35, 1.36]
etcd: [3.5.12, 3.5.21, 3.6]
