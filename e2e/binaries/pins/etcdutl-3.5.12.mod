module watchmatrix.invalid/pin
go 1.20
require go.etcd.io/etcd/etcdutl/v3 v3.5.12
