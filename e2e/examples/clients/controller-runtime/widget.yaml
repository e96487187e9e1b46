apiVersion: example.watchmatrix.test/v1
kind: Widget
metadata:
  name: sample
spec:
  color: blue
