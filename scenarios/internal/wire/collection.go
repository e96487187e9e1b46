package wire

import (
	"context"
	"net/http"
	"net/url"
	"path"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/watchmatrix/watchmatrix/scenarios/internal/history"
)

// Encoding is the Accept header of a request.
type Encoding string

// The encodings that clients ask for.
const (
	JSON         Encoding = "application/json"
	Protobuf     Encoding = "application/vnd.kubernetes.protobuf"
	Metadata     Encoding = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json"
	MetadataList Encoding = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json"
	Table        Encoding = "application/json;as=Table;g=meta.k8s.io;v=v1"
	// TableOrJSON is what kubectl asks for.
	TableOrJSON = Table + "," + JSON
)

// AnyRV asks for whatever state the server has at hand.
const AnyRV = "0"

// Collection is the objects of one type in one namespace, or with no namespace in all.
type Collection struct {
	Client   *Client
	Resource schema.GroupVersionResource
	// Kind, if set, is what events must hold.
	Kind      string
	Namespace string
	// Prefix starts the name of every object that is recorded. Others are passed over.
	Prefix string
	// ByCluster keys objects by their logical cluster too.
	ByCluster bool
}

// Query is the options of a LIST or a watch.
type Query struct {
	RV             string
	NotOlderThan   bool
	Exact          bool
	Labels, Fields string
	Limit          int
	Continue       string
	Bookmarks      bool
	// Stream asks for a streaming list.
	Stream   bool
	Timeout  time.Duration
	Encoding Encoding
	// Uncompressed refuses gzip, which Go's clients otherwise ask for, and so do we.
	Uncompressed bool
	// LongLived exempts a watch from the connection limit. Others would starve behind it.
	LongLived bool
}

func (q Query) values() url.Values {
	values := url.Values{}
	set := func(when bool, name, value string) {
		if when {
			values.Set(name, value)
		}
	}
	set(q.RV != "", "resourceVersion", q.RV)
	set(q.NotOlderThan || q.Stream, "resourceVersionMatch", "NotOlderThan")
	set(q.Exact, "resourceVersionMatch", "Exact")
	set(q.Labels != "", "labelSelector", q.Labels)
	set(q.Fields != "", "fieldSelector", q.Fields)
	set(q.Limit > 0, "limit", strconv.Itoa(q.Limit))
	set(q.Continue != "", "continue", q.Continue)
	set(q.Bookmarks || q.Stream, "allowWatchBookmarks", "true")
	set(q.Stream, "sendInitialEvents", "true")
	set(q.Timeout > 0, "timeoutSeconds", strconv.Itoa(int(q.Timeout.Seconds())))
	return values
}

// headers tell requests apart in evidence where the URL does not.
func (q Query) headers() string {
	text := ""
	if q.Encoding != "" && q.Encoding != JSON {
		text += " (Accept: " + string(q.Encoding) + ")"
	}
	if q.Uncompressed {
		text += " (Accept-Encoding: identity)"
	}
	return text
}

// Path is the URL path of the collection, or with a name, of one object.
func (c Collection) Path(name ...string) string {
	parts := []string{"/apis", c.Resource.Group, c.Resource.Version}
	if c.Resource.Group == "" {
		parts[0] = "/api"
	}
	if c.Namespace != "" {
		parts = append(parts, "namespaces", c.Namespace)
	}
	return path.Join(append(append(parts, c.Resource.Resource), name...)...)
}

// Request is the LIST request for a query.
func (c Collection) Request(q Query) Request {
	return Request{Path: c.Path(), Query: q.values(), Accept: string(q.Encoding), Uncompressed: q.Uncompressed}
}

func (c Collection) records(key history.Key) bool { return strings.HasPrefix(key.Name, c.Prefix) }

// Get reads an object.
func (c Collection) Get(ctx context.Context, name string) (history.Object, error) {
	return c.Object(ctx, Request{Path: c.Path(name)})
}

// Object sends a request whose response is one object.
func (c Collection) Object(ctx context.Context, r Request) (history.Object, error) {
	var found object
	if err := c.Client.Do(ctx, r, &found); err != nil {
		return history.Object{}, err
	}
	return found.summary(c.ByCluster)
}

// Delete deletes an object.
func (c Collection) Delete(ctx context.Context, name string) error {
	return c.Client.Do(ctx, Request{Method: http.MethodDelete, Path: c.Path(name)}, nil)
}

// Absent tells whether an object does not exist.
func (c Collection) Absent(ctx context.Context, name string) (bool, error) {
	err := c.Client.Do(ctx, Request{Path: c.Path(name)}, nil)
	if Code(err) == http.StatusNotFound {
		return true, nil
	}
	return false, err
}
