# For a test cluster only: the server is an administrator, and keeps its objects in the node's etcd.
apiVersion: v1
kind: ServiceAccount
metadata: {name: wardle}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: wardle}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
subjects: [{kind: ServiceAccount, namespace: default, name: wardle}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: wardle}
spec:
  selector: {matchLabels: {app: wardle}}
  template:
    metadata: {labels: {app: wardle}}
    spec:
      serviceAccountName: wardle
      containers:
        - name: server
          image: sample-apiserver:dev
          args:
            - --etcd-servers=https://$(NODE):2379
            - --etcd-cafile=/pki/etcd/ca.crt
            - --etcd-certfile=/pki/apiserver-etcd-client.crt
            - --etcd-keyfile=/pki/apiserver-etcd-client.key
          env: [{name: NODE, valueFrom: {fieldRef: {fieldPath: status.hostIP}}}]
          readinessProbe: {httpGet: {scheme: HTTPS, port: 443, path: /readyz}, periodSeconds: 1}
          volumeMounts: [{name: pki, mountPath: /pki, readOnly: true}]
      volumes: [{name: pki, hostPath: {path: /etc/kubernetes/pki}}]
---
apiVersion: v1
kind: Service
metadata: {name: wardle}
spec:
  selector: {app: wardle}
  ports: [{port: 443}]
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: v1alpha1.wardle.example.com}
spec:
  group: wardle.example.com
  version: v1alpha1
  groupPriorityMinimum: 1000
  versionPriority: 10
  service: {namespace: default, name: wardle}
  insecureSkipTLSVerify: true
