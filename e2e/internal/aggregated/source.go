// Package aggregated holds the source of a real aggregated API server, which is built into the cache on first use.
// It is a program of its own, in ./server, so that watchmatrix does not link k8s.io/apiserver.
package aggregated

import (
	"embed"
	"io/fs"
)

//go:embed server/*.go
var files embed.FS

// Source is the server's main package.
func Source() fs.FS {
	source, _ := fs.Sub(files, "server") // fails only for an invalid path
	return source
}
