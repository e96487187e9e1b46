package proxy

import (
	"net/http"
	"net/url"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/watchmatrix/watchmatrix/scenarios/internal/history"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/wire"
)

// Call is one request that passes through the proxy. Changes to its query, path, headers and body reach the server.
type Call struct {
	*http.Request
	Query url.Values
	RequestInfo
	Out http.ResponseWriter

	server *upstream
}

// RequestInfo is what a path names. It is zero for one that is no resource's, such as /version.
type RequestInfo struct {
	Resource        schema.GroupVersionResource
	Namespace, Name string
	// legacyWatch is the old spelling, /api/v1/watch/pods, which servers still take.
	legacyWatch bool
}

func parseRequestInfo(path string) (info RequestInfo) {
	var version schema.GroupVersion
	parts := strings.Split(strings.Trim(path, "/"), "/")
	switch {
	case len(parts) > 2 && parts[0] == "api":
		version.Version, parts = parts[1], parts[2:]
	case len(parts) > 3 && parts[0] == "apis":
		version.Group, version.Version, parts = parts[1], parts[2], parts[3:]
	default:
		return info
	}
	if info.legacyWatch = len(parts) > 1 && parts[0] == "watch"; info.legacyWatch {
		parts = parts[1:]
	}
	if len(parts) > 2 && parts[0] == "namespaces" && parts[2] != "status" && parts[2] != "finalize" {
		info.Namespace, parts = parts[1], parts[2:]
	}
	info.Resource, info.Name = version.WithResource(parts[0]), strings.Join(parts[1:], "/")
	return info
}

// IsWatch tells whether the call is a watch.
func (c *Call) IsWatch() bool {
	return c.Method == http.MethodGet && (c.legacyWatch || c.inCollection() && c.isSet("watch"))
}

// IsList tells whether the call is a LIST.
func (c *Call) IsList() bool { return c.Method == http.MethodGet && c.inCollection() && !c.IsWatch() }

// IsWatchList tells whether the call is a streaming list.
func (c *Call) IsWatchList() bool { return c.IsWatch() && c.isSet("sendInitialEvents") }

// RV is the call's resourceVersion, or zero if that is unset, "0" or no number.
func (c *Call) RV() history.RV {
	rv, _ := wire.ParseRV(c.Query.Get("resourceVersion"))
	return rv
}

// Verb is what RBAC calls the request.
func (c *Call) Verb() string {
	switch {
	case c.IsWatch():
		return "watch"
	case c.IsList():
		return "list"
	case c.Method == http.MethodPost:
		return "create"
	case c.Method == http.MethodPut:
		return "update"
	case c.Method == http.MethodDelete && c.inCollection():
		return "deletecollection"
	}
	return strings.ToLower(c.Method)
}

func (c *Call) inCollection() bool { return !c.Resource.Empty() && c.Name == "" }

// isSet reads an option as a server does, so Python's "True" counts, and so does an empty value.
func (c *Call) isSet(option string) bool {
	value := c.Query.Get(option)
	return c.Query.Has(option) && value != "0" && !strings.EqualFold(value, "false")
}
