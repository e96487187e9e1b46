package etcdcheck

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"path/filepath"
	"strings"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
)

// IsDenied tells whether etcd refused the user. Some of its calls give only the words.
func IsDenied(err error) bool {
	return errors.Is(rpctypes.Error(err), rpctypes.ErrPermissionDenied) || err != nil && strings.HasSuffix(err.Error(), "auth: permission denied")
}

// PublicVersion reads a member's version where etcd gives it to a user who is denied its status.
func PublicVersion(ctx context.Context, transport *http.Transport, endpoint string) (string, error) {
	if path, secure, ok := Socket(endpoint); ok {
		transport, endpoint = transport.Clone(), "http://localhost"
		transport.DialContext = func(ctx context.Context, _, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "unix", path)
		}
		if secure {
			endpoint = "https://" + filepath.Base(path) // the name that etcd's client expects
		}
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, endpoint+"/version", nil)
	if err != nil {
		return "", err
	}
	request.Close = true
	response, err := transport.RoundTrip(request)
	if err != nil {
		return "", fmt.Errorf("it is denied to this user, and /version cannot be read: %w", err)
	}
	defer response.Body.Close()
	var versions struct{ Etcdserver string }
	if err := json.NewDecoder(io.LimitReader(response.Body, 1<<10)).Decode(&versions); err != nil {
		return "", fmt.Errorf("it is denied to this user, and /version gives %s: %w", response.Status, err)
	}
	return versions.Etcdserver, nil
}
