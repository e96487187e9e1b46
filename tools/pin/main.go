// Command pin writes the files that pin a version of a server. Run it from the repository's root:
//
//	go run ./tools/pin kube-apiserver 1.37.4
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"

	"github.com/watchmatrix/watchmatrix/internal/pin"
	"github.com/watchmatrix/watchmatrix/matrix"
)

func main() {
	dir := flag.String("dir", "e2e/binaries/pins", "folder to write to")
	flag.Usage = func() {
		fmt.Fprintln(os.Stderr, "usage: pin [-dir DIR] kube-apiserver|etcd|etcdutl|kcp|kine VERSION")
		flag.PrintDefaults()
	}
	flag.Parse()
	if flag.NArg() != 2 {
		flag.Usage()
		os.Exit(2)
	}
	if err := run(flag.Arg(0), flag.Arg(1), *dir); err != nil {
		fmt.Fprintln(os.Stderr, "pin:", err)
		os.Exit(1)
	}
}

func run(program, versionText, dir string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	version, err := matrix.ParseVersion(versionText)
	if err != nil {
		return err
	}
	written, err := pin.Write(ctx, program, version, dir)
	for _, path := range written {
		fmt.Println(path)
	}
	return err
}
