# The least that a server takes for common types. Other types are written with metadata alone, or from the user's sample.
# No scheduler has that name, so on a node too these pods take no room.
pods: &pod
  spec: {schedulerName: none, containers: [{name: main, image: registry.invalid/none}]}
services:
  spec: {clusterIP: None}
persistentvolumeclaims:
  spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Mi}}}
deployments.apps: &workload
  spec:
    selector: {matchLabels: {app: none}}
    template: {<<: *pod, metadata: {labels: {app: none}}}
replicasets.apps: *workload
statefulsets.apps: *workload
daemonsets.apps: *workload
jobs.batch:
  spec:
    template:
      spec: {schedulerName: none, restartPolicy: Never, containers: [{name: main, image: registry.invalid/none}]}
ingresses.networking.k8s.io:
  spec: {defaultBackend: {service: {name: none, port: {number: 80}}}}
