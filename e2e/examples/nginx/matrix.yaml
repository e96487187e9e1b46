# watchmatrix run --matrix e2e/examples/nginx/matrix.yaml
# The first two cells fail, each with a common mistake.
include:
  - {name: buffering, kubernetes: 1.36, etcd: 3.6, front: ./start.sh buffering.conf}
  - {name: timeout, kubernetes: 1.36, etcd: 3.6, front: ./start.sh timeout.conf}
  - {name: sound, kubernetes: 1.36, etcd: 3.6, front: ./start.sh sound.conf}
