module watchmatrix.invalid/pin
go 1.24.0
require github.com/k3s-io/kine v0.14.6
