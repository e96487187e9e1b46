package main

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/apiserver/pkg/endpoints/request"
	registry "k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/client-go/gentype"
	"k8s.io/client-go/rest"
)

// storage keeps notes in the host's CRD. The host's errors are passed on as they are.
type storage struct {
	registry.TableConvertor
	host rest.Interface
	mode mode
}

// The library finds a verb by its interface, and would silently leave out one whose signature is off.
var _ registry.StandardStorage = (*storage)(nil)

func newStorage(host *rest.Config, mode mode) (*storage, error) {
	config := rest.CopyConfig(host)
	config.APIPath = "/apis"
	config.GroupVersion = new(storedVersion())
	config.NegotiatedSerializer = serializer.NewCodecFactory(storedScheme()).WithoutConversion()
	client, err := rest.RESTClientFor(config)
	if err != nil {
		return nil, fmt.Errorf("making a client for the host: %w", err)
	}
	table := registry.NewDefaultTableConvertor(servedVersion().WithResource(servedResource).GroupResource())
	return &storage{TableConvertor: table, host: client, mode: mode}, nil
}

func (*storage) New() runtime.Object     { return &note{} }
func (*storage) NewList() runtime.Object { return &noteList{} }
func (*storage) NamespaceScoped() bool   { return true }
func (*storage) GetSingularName() string { return "note" }
func (*storage) Destroy()                {}

// stored is the CRD in the request's namespace.
func (s *storage) stored(ctx context.Context) *gentype.ClientWithList[*note, *noteList] {
	return gentype.NewClientWithList(storedResource, s.host, metav1.ParameterCodec, request.NamespaceValue(ctx),
		func() *note { return &note{} }, func() *noteList { return &noteList{} })
}

// crossed drops what names the group on the other side, in either direction.
func crossed(n *note) *note {
	n.TypeMeta, n.ManagedFields = metav1.TypeMeta{}, nil
	return n
}

func (s *storage) Get(ctx context.Context, name string, options *metav1.GetOptions) (runtime.Object, error) {
	found, err := s.stored(ctx).Get(ctx, name, *options)
	return crossed(found), err
}

func (s *storage) List(ctx context.Context, options *internalversion.ListOptions) (runtime.Object, error) {
	forwarded, err := s.hostOptions(options)
	if err != nil {
		return nil, err
	}
	list, err := s.stored(ctx).List(ctx, forwarded)
	if err != nil {
		return nil, err
	}
	for i := range list.Items {
		crossed(&list.Items[i])
	}
	return list, nil
}

func (s *storage) Watch(ctx context.Context, options *internalversion.ListOptions) (watch.Interface, error) {
	forwarded, err := s.hostOptions(options)
	if err != nil {
		return nil, err
	}
	source, err := s.stored(ctx).Watch(ctx, forwarded)
	if err != nil {
		return nil, err
	}
	// Not watch.Filter: its goroutine is stuck for good once the client has gone.
	events := make(chan watch.Event)
	go func() {
		defer close(events)
		defer source.Stop()
		for event := range source.ResultChan() {
			// When the request ends, the client reports its own cancelled read as an ERROR, which the host never sent.
			if ctx.Err() != nil {
				return
			}
			if n, ok := event.Object.(*note); ok {
				crossed(n)
			}
			select {
			case events <- event:
			case <-ctx.Done():
				return
			}
		}
	}()
	return watch.NewProxyWatcher(events), nil
}

// hostOptions gets the options after the library has defaulted them. With the gate on, it has by then
// turned a plain watch with no resourceVersion, or 0, into a streaming list.
func (s *storage) hostOptions(options *internalversion.ListOptions) (metav1.ListOptions, error) {
	var forwarded metav1.ListOptions
	err := internalversion.Convert_internalversion_ListOptions_To_v1_ListOptions(options, &forwarded, nil)
	if s.mode == strip && forwarded.SendInitialEvents != nil {
		// Bookmarks go too, or a host with WatchList on would make a stream of the watch again.
		forwarded.SendInitialEvents, forwarded.ResourceVersionMatch, forwarded.AllowWatchBookmarks = nil, "", false
	}
	return forwarded, err
}

// Create ignores the library's validation callback, as do the other writes: it is for admission, which the host does.
func (s *storage) Create(ctx context.Context, object runtime.Object, _ registry.ValidateObjectFunc,
	options *metav1.CreateOptions,
) (runtime.Object, error) {
	created, err := s.stored(ctx).Create(ctx, crossed(object.(*note)), *options)
	return crossed(created), err
}

func (s *storage) Update(ctx context.Context, name string, change registry.UpdatedObjectInfo, _ registry.ValidateObjectFunc,
	_ registry.ValidateObjectUpdateFunc, mayCreate bool, options *metav1.UpdateOptions,
) (runtime.Object, bool, error) {
	for {
		current, err := s.Get(ctx, name, &metav1.GetOptions{})
		create := mayCreate && apierrors.IsNotFound(err)
		if err != nil && !create {
			return nil, false, err
		}
		readAt := current.(*note).ResourceVersion
		changed, err := change.UpdatedObject(ctx, current)
		if err != nil {
			return nil, false, err
		}
		if create {
			created, err := s.Create(ctx, changed, nil, &metav1.CreateOptions{DryRun: options.DryRun})
			return created, true, err
		}
		wanted := crossed(changed.(*note))
		if wanted.ResourceVersion == "" {
			wanted.ResourceVersion = readAt
		}
		updated, err := s.stored(ctx).Update(ctx, wanted, *options)
		// A write that slipped in after our own read is no conflict of the client's making.
		if !apierrors.IsConflict(err) || wanted.ResourceVersion != readAt || wanted.UID != current.(*note).UID {
			return crossed(updated), false, err
		}
	}
}

// Delete returns no object, for which the library answers with a Status.
func (s *storage) Delete(ctx context.Context, name string, _ registry.ValidateObjectFunc,
	options *metav1.DeleteOptions,
) (runtime.Object, bool, error) {
	return nil, true, s.stored(ctx).Delete(ctx, name, *options)
}

func (s *storage) DeleteCollection(ctx context.Context, _ registry.ValidateObjectFunc, options *metav1.DeleteOptions,
	listOptions *internalversion.ListOptions,
) (runtime.Object, error) {
	forwarded, err := s.hostOptions(listOptions)
	if err != nil {
		return nil, err
	}
	return nil, s.stored(ctx).DeleteCollection(ctx, *options, forwarded)
}
