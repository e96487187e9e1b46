package clientrun

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"strings"

	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/cbor/direct"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/watchmatrix/watchmatrix/scenarios/internal/proxy"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/wire"
)

const maxLeaseBytes = 1 << 20

// moveLease redirects a request for a Lease to an instance's namespace, where it is the only candidate in an election.
func moveLease(c *proxy.Call, namespace string) {
	c.URL.Path = strings.Replace(c.URL.Path, "/namespaces/"+c.Namespace+"/", "/namespaces/"+namespace+"/", 1)
	c.Namespace = namespace
	if c.Method != http.MethodPost && c.Method != http.MethodPut && c.Method != http.MethodPatch {
		return
	}
	body, _ := io.ReadAll(io.LimitReader(c.Body, maxLeaseBytes))
	// What cannot be read goes on as it is, for the server to refuse.
	if moved, err := leaseIn(namespace, body, c.Header.Get("Content-Type")); err == nil {
		body = moved
	}
	c.Body, c.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
}

// leaseIn changes the namespace of a Lease, or of a patch of one, and keeps its encoding.
func leaseIn(namespace string, body []byte, contentType string) ([]byte, error) {
	if strings.HasPrefix(contentType, string(wire.Protobuf)) {
		lease, codec := &coordinationv1.Lease{}, protobuf.NewSerializer(scheme.Scheme, scheme.Scheme)
		if _, _, err := codec.Decode(body, nil, lease); err != nil {
			return nil, err
		}
		lease.Namespace = namespace
		lease.SetGroupVersionKind(coordinationv1.SchemeGroupVersion.WithKind("Lease"))
		return runtime.Encode(codec, lease)
	}
	// JSON is YAML too.
	unmarshal, marshal := yaml.Unmarshal, json.Marshal
	if strings.Contains(contentType, "cbor") {
		unmarshal, marshal = direct.Unmarshal, direct.Marshal
	}
	var lease unstructured.Unstructured
	if err := unmarshal(body, &lease.Object); err != nil {
		return nil, err
	}
	lease.SetNamespace(namespace)
	return marshal(lease.Object)
}
