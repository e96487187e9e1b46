package proxy

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"path"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/watchmatrix/watchmatrix/scenarios/internal/history"
)

// Clients match on reasons, causes and even messages, so tests hold what follows against real servers.

// Expired is the 410 for a watch from a resourceVersion before the oldest that the server can start at.
func Expired(asked, oldest history.RV) metav1.Status {
	return apierrors.NewResourceExpired(fmt.Sprintf("too old resource version: %d (%d)", asked, oldest)).Status()
}

// ExpiredContinue is the 410 for a continue token. It holds another, which goes on from there at the newest resourceVersion.
func ExpiredContinue(token string) metav1.Status {
	status := apierrors.NewResourceExpired("The provided continue parameter is too old to display a consistent list result. " +
		"You can start a new list without the continue parameter, or use the continue token in this response to retrieve the " +
		"remainder of the results. Continuing with the provided token results in an inconsistent list - objects that were " +
		"created, modified, or deleted between the time the first chunk was returned and now may show up in the list.").Status()
	var position struct {
		Version string `json:"v"`
		RV      int64  `json:"rv"`
		Start   string `json:"start"`
	}
	if data, err := base64.RawURLEncoding.DecodeString(token); err == nil && json.Unmarshal(data, &position) == nil {
		position.RV, position.Start = -1, strings.TrimPrefix(position.Start, "/")
		data, _ = json.Marshal(position)
		status.Continue = base64.RawURLEncoding.EncodeToString(data)
	}
	return status
}

// TooLarge is the 504 of a server whose cache has not reached a resourceVersion.
func TooLarge(asked, current history.RV) metav1.Status {
	status := apierrors.NewTimeoutError(fmt.Sprintf("Too large resource version: %d, current: %d", asked, current), 1).Status()
	status.Details.Causes = []metav1.StatusCause{{Type: metav1.CauseTypeResourceVersionTooLarge, Message: "Too large resource version"}}
	return status
}

// ProgressDisabled is the 500 of a server on an old etcd.
func ProgressDisabled() metav1.Status {
	return metav1.Status{
		Status: metav1.StatusFailure, Code: http.StatusInternalServerError, Reason: metav1.StatusReasonInternalError,
		Message: "a watch stream was requested by the client but the required storage feature RequestWatchProgress is disabled",
	}
}

// StoreTimeout is the 500 for a write that etcd did not commit in time, as while it has no leader.
func StoreTimeout() metav1.Status {
	return metav1.Status{Status: metav1.StatusFailure, Code: http.StatusInternalServerError, Message: "etcdserver: request timed out"}
}

// Initializing is the 429 of a server whose cache is filling.
func Initializing(retryAfterSeconds int) metav1.Status {
	return apierrors.NewTooManyRequests("storage is (re)initializing", retryAfterSeconds).Status()
}

// WatchListDisabled is the 422 of a server that has streaming lists turned off.
func WatchListDisabled() metav1.Status {
	return apierrors.NewInvalid(schema.GroupKind{Group: metav1.GroupName, Kind: "ListOptions"}, "", field.ErrorList{
		field.Forbidden(field.NewPath("sendInitialEvents"), "sendInitialEvents is forbidden for watch unless the WatchList feature gate is enabled"),
	}).Status()
}

// Unauthorized is the 401 for a wrong or missing token.
func Unauthorized() metav1.Status { return apierrors.NewUnauthorized("Unauthorized").Status() }

// Forbidden is the 403 of a server that knows of no role that lets the user make the call.
func Forbidden(user string, c *Call) metav1.Status {
	if c.Resource.Empty() {
		return apierrors.NewForbidden(schema.GroupResource{}, "", fmt.Errorf("User %q cannot %s path %q", //nolint:staticcheck // the server's words
			user, strings.ToLower(c.Method), c.URL.Path)).Status()
	}
	name, subresource, _ := strings.Cut(c.Name, "/")
	scope := "at the cluster scope"
	if c.Namespace != "" {
		scope = fmt.Sprintf("in the namespace %q", c.Namespace)
	}
	return apierrors.NewForbidden(c.Resource.GroupResource(), name, fmt.Errorf("User %q cannot %s resource %q in API group %q %s", //nolint:staticcheck // the server's words
		user, c.Verb(), path.Join(c.Resource.Resource, subresource), c.Resource.Group, scope)).Status()
}
