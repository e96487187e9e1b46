package proxy

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/munnerz/goautoneg"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/serializer/cbor"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"

	"github.com/watchmatrix/watchmatrix/scenarios/internal/wire"
)

// Refusal is an HTTP answer that takes the place of the server's.
type Refusal struct {
	// Code is zero for no answer at all.
	Code int
	// Detail describes it in a timeline.
	Detail string

	write func(*Call)
}

// Refuse sends the answer.
func (c *Call) Refuse(refusal Refusal) { refusal.write(c) }

// WithStatus answers as an API server's handlers do.
func WithStatus(status metav1.Status) Refusal {
	summary, _, _ := strings.Cut(status.Message, ". ")
	return Refusal{Code: int(status.Code), Detail: strconv.Quote(summary), write: func(c *Call) {
		encoding := c.negotiate(status.Code)
		c.Out.Header().Set("Content-Type", string(encoding))
		if status.Details != nil && status.Details.RetryAfterSeconds > 0 {
			c.Out.Header().Set("Retry-After", fmt.Sprint(status.Details.RetryAfterSeconds))
		}
		c.Out.WriteHeader(int(status.Code))
		_, _ = c.Out.Write(encodeStatus(status, encoding))
	}}
}

// negotiate gives the encoding in which the server would answer.
func (c *Call) negotiate(code int32) wire.Encoding {
	// These come from filters before the handlers, which know no CBOR.
	filtered := code == http.StatusUnauthorized || code == http.StatusForbidden
	for _, accepted := range goautoneg.ParseAccept(c.Header.Get("Accept")) {
		encoding, known := wire.EncodingOf(accepted.Type + "/" + accepted.SubType)
		if known && (encoding != wire.CBOR || !filtered && c.serverHasCBOR()) {
			return encoding
		}
	}
	return wire.JSON
}

// serverHasCBOR asks, as a feature gate decides that. The encoding of an error tells as much as that of an object.
func (c *Call) serverHasCBOR() bool {
	request, err := http.NewRequestWithContext(c.Context(), http.MethodGet, c.server.address.JoinPath("api/v1/namespaces/default").String(), nil)
	if err != nil {
		return false
	}
	request.Header.Set("Accept", string(wire.CBOR))
	response, err := c.server.RoundTrip(request)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	return response.Header.Get("Content-Type") == string(wire.CBOR)
}

// Overloaded is the 429 of an API server's limit on requests, which is plain text whatever the client accepts.
func Overloaded(retryAfterSeconds int) Refusal {
	return Refusal{Code: http.StatusTooManyRequests, Detail: "in plain text", write: func(c *Call) {
		c.Out.Header().Set("Retry-After", strconv.Itoa(retryAfterSeconds))
		http.Error(c.Out, "Too many requests, please try again later.", http.StatusTooManyRequests)
	}}
}

// GatewayPage is nginx's own page for a 502 or a 503, as 1.22 sends it with server_tokens off.
func GatewayPage(code int) Refusal {
	title := "502 Bad Gateway"
	if code == http.StatusServiceUnavailable {
		title = "503 Service Temporarily Unavailable"
	}
	return Refusal{Code: code, Detail: "as a page of HTML", write: func(c *Call) {
		c.Out.Header().Set("Server", "nginx")
		c.Out.Header().Set("Content-Type", "text/html")
		c.Out.WriteHeader(code)
		fmt.Fprintf(c.Out, "<html>\r\n<head><title>%[1]s</title></head>\r\n<body>\r\n<center><h1>%[1]s</h1></center>\r\n"+
			"<hr><center>nginx</center>\r\n</body>\r\n</html>\r\n", title)
	}}
}

// ConnectionReset resets the connection, as a TCP load balancer does that has no server left.
func ConnectionReset() Refusal {
	return Refusal{Detail: "the connection is reset", write: (*Call).Reset}
}

func encodeStatus(status metav1.Status, encoding wire.Encoding) []byte {
	status.TypeMeta = metav1.TypeMeta{Kind: "Status", APIVersion: "v1"}
	// No encoder can fail on a Status.
	var data bytes.Buffer
	switch encoding {
	case wire.Protobuf:
		_ = protobuf.NewSerializer(nil, nil).Encode(&status, &data)
	case wire.CBOR:
		_ = cbor.NewSerializer(nil, nil).Encode(&status, &data)
	default:
		_ = json.NewEncoder(&data).Encode(status)
	}
	return data.Bytes()
}
