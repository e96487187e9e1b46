apiVersion: batch/v1
kind: Job
metadata: {name: web}
spec:
  parallelism: 2
