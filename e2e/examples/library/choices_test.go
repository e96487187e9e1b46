//go:build example

// Package library shows watchmatrix in another project's tests. Run it with: go test -tags example
package library

import (
	"cmp"
	"os"
	"testing"

	"github.com/watchmatrix/watchmatrix/matrix"
	"github.com/watchmatrix/watchmatrix/scenarios"
)

// cell streams lists. With ETCD=3.5.12 it cannot, and the tests fail and say why.
func cell(t *testing.T) matrix.Cell {
	kubernetes, err1 := matrix.ParseVersion("1.33")
	etcd, err2 := matrix.ParseVersion(cmp.Or(os.Getenv("ETCD"), "3.5.21"))
	if err := cmp.Or(err1, err2); err != nil {
		t.Fatal(err)
	}
	return matrix.Cell{Kubernetes: kubernetes, Etcd: etcd, APIServerArgs: []string{"--feature-gates=WatchList=true"}}
}

func watchlist(t *testing.T) []scenarios.Scenario {
	list, err := scenarios.Select([]string{"watchlist"}, nil)
	if err != nil {
		t.Fatal(err)
	}
	return list
}
