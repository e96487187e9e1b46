# Kubernetes' own sample, which "make api-services" installs into bin/.
kubernetes: [1.32, 1.33, 1.34, 1.35, 1.36]
etcd: 3.6
apiService:
  # That plugin waits for an API that hosts before 1.36 do not have, and refuses every write meanwhile.
  run: ../../../bin/sample-apiserver $WATCHMATRIX_SERVER_FLAGS --disable-admission-plugins=MutatingAdmissionPolicy
  sample: flunder.yaml
