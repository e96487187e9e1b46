// Command nodeimage builds kind node images with no registry and no container engine. Run it in a checkout, on Linux:
//
//	go run ./tools/nodeimage --k8s 1.35,1.36
//	docker load --input bin/node-images.tar
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"syscall"

	"github.com/watchmatrix/watchmatrix/e2e/binaries"
	"github.com/watchmatrix/watchmatrix/matrix"
)

// request is what to build.
type request struct {
	kubernetes, etcd []matrix.Version
	out              string
}

func main() {
	asked, err := parse(os.Args[1:], os.Stderr)
	if errors.Is(err, flag.ErrHelp) {
		return
	} else if err != nil {
		fmt.Fprintln(os.Stderr, "nodeimage:", err)
		os.Exit(2)
	}
	if err := run(asked); err != nil {
		fmt.Fprintln(os.Stderr, "nodeimage:", err)
		os.Exit(1)
	}
}

func parse(args []string, usage io.Writer) (asked request, err error) {
	flags := flag.NewFlagSet("nodeimage", flag.ContinueOnError)
	flags.SetOutput(usage)
	kubernetes := flags.String("k8s", "", "Kubernetes `versions`, with commas between; each gets an image")
	etcd := flags.String("etcd", "", "etcd `versions` to put into each image, besides those of the default matrix")
	flags.StringVar(&asked.out, "out", "bin/node-images.tar", "the archive `file` to write")
	if err := flags.Parse(args); err != nil {
		return request{}, err
	}
	if *kubernetes == "" || flags.NArg() > 0 {
		return request{}, errors.New("name the Kubernetes versions, as in --k8s 1.35,1.36")
	}
	if asked.kubernetes, err = matrix.ParseKubernetes(*kubernetes); err != nil {
		return request{}, fmt.Errorf("--k8s: %w", err)
	}
	if *etcd != "" {
		if asked.etcd, err = matrix.ParseEtcd(*etcd); err != nil {
			return request{}, fmt.Errorf("--etcd: %w", err)
		}
	}
	for _, cell := range matrix.Default() {
		if !slices.Contains(asked.etcd, cell.Etcd) {
			asked.etcd = append(asked.etcd, cell.Etcd)
		}
	}
	return asked, nil
}

func run(asked request) error {
	if runtime.GOOS != "linux" {
		return errors.New("a node holds Linux programs: build it on Linux, and load the archive here")
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	store, err := binaries.New(binaries.Options{Progress: os.Stderr})
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(asked.out), 0o755); err != nil {
		return err
	}
	// Beside the result, so that a rename finishes it and a small /tmp is no obstacle.
	dir, err := os.MkdirTemp(filepath.Dir(asked.out), ".nodeimage-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)

	work := workshop{dir: dir, store: store}
	images, err := work.nodes(ctx, asked)
	if err != nil {
		return err
	}
	archive, err := work.archive(images...)
	if err != nil {
		return err
	}
	if err := os.Rename(string(archive), asked.out); err != nil {
		return err
	}
	for _, node := range images {
		fmt.Println(node.name)
	}
	fmt.Fprintf(os.Stderr, `wrote %s, for "docker load --input" or "podman load --input"`+"\n", asked.out)
	return nil
}
