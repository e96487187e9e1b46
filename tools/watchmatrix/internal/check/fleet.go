// Package check has what is particular to a cluster that watchmatrix did not start: its kubeconfig, the login, the
// access to its etcd and the clean-up, and the RBAC manifests and the matrix file that "watchmatrix check" prints.
package check

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/watchmatrix/watchmatrix/internal/objects"
	"github.com/watchmatrix/watchmatrix/internal/xslices"
	"github.com/watchmatrix/watchmatrix/matrix"
	"github.com/watchmatrix/watchmatrix/scenarios"
)

// Fleet is one or more clusters, and what they share.
type Fleet struct {
	Options     Options
	KnownIssues []matrix.KnownIssue
	Clusters    []*Cluster

	kubeconfig *kubeconfig
	// direct is nil without --direct.
	direct  *kubeconfig
	etcd    scenarios.Etcd
	samples []*unstructured.Unstructured
	logf    func(format string, args ...any)
}

// ReadFleet reads the user's files and sends nothing. Any error but that of ctx is bad input.
// logf is called from several goroutines.
func ReadFleet(ctx context.Context, options Options, logf func(format string, args ...any)) (*Fleet, error) {
	return interruptible(ctx, func(context.Context) (*Fleet, error) {
		f := &Fleet{Options: options, logf: logf}
		if err := f.readFiles(); err != nil {
			return nil, err
		}
		contexts, err := f.contexts()
		if err != nil {
			return nil, err
		}
		for _, context := range contexts {
			f.Clusters = append(f.Clusters, &Cluster{Context: context, fleet: f, loaded: loadedContext{name: context}})
		}
		return f, nil
	})
}

func (f *Fleet) readFiles() (err error) {
	o := f.Options
	if err := o.validate(); err != nil {
		return err
	}
	if o.KnownIssues != "" {
		if f.KnownIssues, err = matrix.LoadKnownIssues(o.KnownIssues); err != nil {
			return fmt.Errorf("--known-issues: %w", err)
		}
	}
	if o.Sample != "" {
		if f.samples, err = objects.Read(o.Sample); err != nil {
			return fmt.Errorf("--sample: %w", err)
		}
	}
	if f.etcd, err = o.Etcd.load(); err != nil {
		return err
	}
	if o.Direct != "" {
		if f.direct, err = readKubeconfig(o.Direct); err != nil {
			return fmt.Errorf("--direct: %w", err)
		}
	}
	f.kubeconfig, err = readKubeconfig(o.Kubeconfig)
	return err
}

func (f *Fleet) contexts() ([]string, error) {
	o := f.Options
	if len(o.Contexts) == 0 && !o.AllContexts {
		return []string{""}, nil
	}
	names := xslices.Unique(o.Contexts)
	for _, name := range o.Contexts {
		if !f.kubeconfig.has(name) {
			return nil, f.kubeconfig.noSuchContext(name)
		}
	}
	if o.AllContexts {
		names = slices.Sorted(maps.Keys(f.kubeconfig.Contexts))
	}
	switch {
	case len(names) == 0:
		return nil, errors.New("--all-contexts: the kubeconfig has no context")
	case len(names) > 1 && len(o.Etcd.Endpoints) > 0:
		return nil, fmt.Errorf("--etcd-endpoints are those of one cluster, and %d contexts are to be checked", len(names))
	}
	return names, nil
}

// ConnectIfAlone is for a fleet of one, where a missing certificate or a resource that is not served is bad input.
// In a larger fleet that is the problem of one cluster, which must not stop the others.
func (f *Fleet) ConnectIfAlone(ctx context.Context) error {
	if !f.isAlone() {
		return nil
	}
	return f.Clusters[0].connect(ctx)
}

func (f *Fleet) isAlone() bool { return len(f.Clusters) == 1 }
