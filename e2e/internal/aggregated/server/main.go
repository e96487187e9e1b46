// Command server is an aggregated API server for notes.aggregated.watchmatrix.test, which it stores in a CRD on its host.
// It registers itself with a host on the same machine, and deregisters on SIGTERM or SIGINT.
//
// It is also built on its own against a Kubernetes pin, so it imports nothing of watchmatrix.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"k8s.io/client-go/tools/clientcmd"
)

// mode is how the server treats streaming lists.
type mode string

const (
	// forward has the WatchList gate on and passes the streaming options to the host.
	forward mode = "forward"
	// strip has the gate on and drops the options, so a stream never gets its initial-events-end bookmark.
	strip mode = "strip"
	// gateOff lets the library refuse streams, which is right on every host.
	gateOff mode = "gate-off"
)

const (
	registerTimeout   = 2 * time.Minute
	deregisterTimeout = 20 * time.Second
)

type settings struct {
	kubeconfig string
	mode       mode
	readyFile  string
}

func main() {
	s := settings{mode: gateOff}
	flags := flag.NewFlagSet(os.Args[0], flag.ExitOnError)
	flags.StringVar(&s.kubeconfig, "kubeconfig", "", "the host's kubeconfig, with an administrator's permissions (required)")
	flags.StringVar(&s.readyFile, "ready-file", "", "a file that is made once the host serves the API, and removed after deregistering")
	flags.Func("mode", "forward, strip or gate-off (default gate-off)", func(text string) error {
		if s.mode = mode(text); s.mode != forward && s.mode != strip && s.mode != gateOff {
			return errors.New("want forward, strip or gate-off")
		}
		return nil
	})
	_ = flags.Parse(os.Args[1:]) // It exits on an error.
	if s.kubeconfig == "" || flags.NArg() > 0 {
		flags.Usage()
		os.Exit(2)
	}
	if err := run(s); err != nil {
		fmt.Fprintln(os.Stderr, "Error:", err)
		os.Exit(1)
	}
}

func run(s settings) error {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	defer stop()

	host, err := clientcmd.BuildConfigFromFlags("", s.kubeconfig)
	if err != nil {
		return fmt.Errorf("reading the kubeconfig: %w", err)
	}
	// Client-side throttling would look like a slow server.
	host.QPS = -1
	server, address, err := newServer(ctx, s, host)
	if err != nil {
		return err
	}
	registration, err := newRegistration(host, address)
	if err != nil {
		return err
	}

	// Serving goes on through deregistration, so the host never routes to a closed port. It ends with the process.
	serving := make(chan error, 1)
	go func() { serving <- server.PrepareRun().RunWithContext(context.WithoutCancel(ctx)) }()

	if err = register(ctx, registration, s.readyFile); err == nil {
		select {
		case <-ctx.Done():
		case err = <-serving:
		}
	}
	cleanup, cancel := context.WithTimeout(context.WithoutCancel(ctx), deregisterTimeout)
	defer cancel()
	if err := errors.Join(err, registration.remove(cleanup)); err != nil || s.readyFile == "" {
		return err
	}
	return os.Remove(s.readyFile)
}

func register(ctx context.Context, registration *registration, readyFile string) error {
	ctx, cancel := context.WithTimeout(ctx, registerTimeout)
	defer cancel()
	if err := registration.install(ctx); err != nil || readyFile == "" {
		return err
	}
	return os.WriteFile(readyFile, nil, 0o600)
}
