package integration

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/fxamacker/cbor/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/cbor/direct"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/transport"

	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios"
	v "github.com/watchmatrix/watchmatrix/scenarios/internal/violation"
)

// decoding has a watcher ask for a format, and turns the answers into the plain JSON that it reads.
func decoding(header, format string, decode func(from *http.Response, to io.Writer) error) transport.WrapperFunc {
	return func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(request *http.Request) (*http.Response, error) {
			request = request.Clone(request.Context())
			request.Header.Set(header, format)
			response, err := next.RoundTrip(request)
			if err != nil {
				return nil, err
			}
			encoded := *response
			reader, writer := io.Pipe()
			response.Body = reader
			go func() {
				defer encoded.Body.Close()
				writer.CloseWithError(decode(&encoded, writer))
			}()
			return response, nil
		})
	}
}

func onlyCBOR(from *http.Response, to io.Writer) error {
	if format := from.Header.Get("Content-Type"); !strings.HasPrefix(format, runtime.ContentTypeCBOR) {
		return fmt.Errorf("the answer is in %s", format)
	}
	for items := cbor.NewDecoder(from.Body); ; {
		var item cbor.RawMessage
		var value any
		if err := items.Decode(&item); err != nil {
			return err
		}
		if err := errors.Join(direct.Unmarshal(item, &value), json.NewEncoder(to).Encode(value)); err != nil {
			return err
		}
	}
}

// firstGzipMember is the mistake of kube-rs/kube#2079.
func firstGzipMember(from *http.Response, to io.Writer) error {
	if from.Header.Get("Content-Encoding") != "gzip" {
		_, err := io.Copy(to, from.Body)
		return err
	}
	member, err := gzip.NewReader(bufio.NewReader(from.Body))
	if err == nil {
		member.Multistream(false)
		_, err = io.Copy(to, member)
	}
	return err
}

func TestClientsInOtherFormats(t *testing.T) {
	target := startStreaming(t, "3.5.21", 0, "--feature-gates=CBORServingAndStorage=true")
	tests := subtestGroup{running: make(chan struct{}, 10)}
	defer tests.Wait()
	inStream := []string{"*close", "*reset", "client/expired", "*split-event"}

	inCBOR := decoding("Accept", runtime.ContentTypeCBOR, onlyCBOR)
	tests.run(t, "a correct program passes in CBOR", func(t *testing.T) {
		expectPasses(t, tryClient(t, target, scenarios.Client{Run: watcher{wrap: inCBOR}.run}, append(inStream, "*expired-page")...), report.BeliefFromEvents)
	})
	tests.run(t, "a faulty one fails in CBOR", func(t *testing.T) {
		expectFailure(t, tryClose(t, target, scenarios.Client{Run: watcher{wrap: inCBOR, flaw: neverAdvances}.run}), v.StaleResume)
	})
	tests.run(t, "an instance has a Lease of its own however it writes that", func(t *testing.T) {
		expectPasses(t, tryClient(t, target, scenarios.Client{Run: takesLeases}, "*close"), report.BeliefFromEvents)
	})

	compressed := target
	compressed.Config = through(t, target.Config, fault{compress: gzipMember, when: func(c *call) bool { return c.Header.Get("Accept-Encoding") == "gzip" }})
	tests.run(t, "a correct program passes with gzip", func(t *testing.T) {
		expectPasses(t, tryClient(t, compressed, scenarios.Client{Run: watcher{}.run}, inStream...), report.BeliefFromEvents)
	})
	tests.run(t, "one that reads a single gzip member fails", func(t *testing.T) {
		program := watcher{wrap: decoding("Accept-Encoding", "gzip", firstGzipMember)}
		expectFailure(t, tryClient(t, compressed, scenarios.Client{Run: program.run}, "*long-watch")["client/long-watch"], v.CutsWatch)
	})

	for header, format := range map[string]string{"Content-Type": "application/x-new", "Content-Encoding": "zstd"} {
		tests.run(t, "there is no verdict on a watch in "+format, func(t *testing.T) {
			unknown := target
			unknown.Config = rest.CopyConfig(target.Config)
			unknown.Config.Wrap(func(next http.RoundTripper) http.RoundTripper {
				return roundTripper(func(request *http.Request) (*http.Response, error) {
					response, err := next.RoundTrip(request)
					if err == nil && request.URL.Query().Has("watch") {
						response.Header.Set(header, format)
					}
					return response, err
				})
			})
			for _, result := range tryClient(t, unknown, scenarios.Client{Run: watcher{}.run}, "*close", "*no-streaming", "*bad-start") {
				NewWithT(t).Expect(result).To(And(HaveField("Outcome", report.Error), HaveField("Message", ContainSubstring(format))), describe(result))
			}
		})
	}
}

// takesLeases watches once it has created one Lease in CBOR and applied another.
func takesLeases(ctx context.Context, env []string, stdout, stderr io.Writer) error {
	client, err := typedClient(env)
	if err != nil {
		return err
	}
	lease := func(name string) map[string]any {
		return map[string]any{"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "metadata": map[string]any{"name": name, "namespace": "kube-system"}}
	}
	var created bytes.Buffer
	applied, _ := json.Marshal(lease("applied"))
	leases := client.CoordinationV1().RESTClient()
	if err := errors.Join(
		cbor.NewEncoder(&created).Encode(cbor.Tag{Number: 55799, Content: lease("created")}),
		leases.Post().Namespace("kube-system").Resource("leases").SetHeader("Content-Type", runtime.ContentTypeCBOR).Body(created.Bytes()).Do(ctx).Error(),
		leases.Patch("application/apply-patch+yaml").Namespace("kube-system").Resource("leases").Name("applied").Param("fieldManager", "test").Body(applied).Do(ctx).Error(),
	); err != nil {
		return err
	}
	return watcher{}.run(ctx, env, stdout, stderr)
}
