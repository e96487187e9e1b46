# watchmatrix run --matrix e2e/examples/haproxy/matrix.yaml
# The first cell fails, with a common mistake.
include:
  - {name: timeout, kubernetes: 1.36, etcd: 3.6, front: ./start.sh timeout.cfg}
  - {name: sound, kubernetes: 1.36, etcd: 3.6, front: ./start.sh sound.cfg}
