# Kubernetes' own sample as a Deployment. The Dockerfile beside this file makes its image.
kubernetes: 1.36
etcd: 3.6
apiService:
  install: kubectl apply -f deploy.yaml
  images: [sample-apiserver:dev]
  sample: ../flunder.yaml
