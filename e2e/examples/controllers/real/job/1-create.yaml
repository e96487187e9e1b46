apiVersion: batch/v1
kind: Job
metadata: {name: web}
spec:
  parallelism: 1
  completions: 3
  template:
    metadata: {labels: {app: web}}
    spec:
      containers: [{name: web, image: "web:1"}]
      restartPolicy: Never
