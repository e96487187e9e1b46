package main

import (
	"context"
	"fmt"
	"net"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apiserver/pkg/endpoints/openapi"
	"k8s.io/apiserver/pkg/features"
	registry "k8s.io/apiserver/pkg/registry/rest"
	apiserver "k8s.io/apiserver/pkg/server"
	"k8s.io/apiserver/pkg/server/dynamiccertificates"
	"k8s.io/apiserver/pkg/server/options"
	"k8s.io/apiserver/pkg/util/compatibility"
	"k8s.io/apiserver/pkg/util/feature"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/cert"
)

// address is how the host reaches this server and knows it.
type address struct {
	port     int
	caBundle []byte
}

func newServer(ctx context.Context, s settings, host *rest.Config) (*apiserver.GenericAPIServer, address, error) {
	// The gate alone decides what the library's handlers default and refuse.
	if err := feature.DefaultMutableFeatureGate.SetFromMap(map[string]bool{string(features.WatchList): s.mode != gateOff}); err != nil {
		return nil, address{}, fmt.Errorf("setting the WatchList gate: %w", err)
	}
	scheme := servedScheme()
	codecs := serializer.NewCodecFactory(scheme)
	config := apiserver.NewConfig(codecs)
	config.EffectiveVersion = compatibility.DefaultBuildEffectiveVersion()
	config.OpenAPIV3Config = apiserver.DefaultOpenAPIV3Config(openAPIDefinitions, openapi.NewDefinitionNamer(scheme))
	config.SkipOpenAPIInstallation = true

	listening, err := listen(ctx, config)
	if err != nil {
		return nil, address{}, fmt.Errorf("listening: %w", err)
	}
	if err := delegateAccess(config, s.kubeconfig); err != nil {
		return nil, address{}, fmt.Errorf("delegating access checks to the host: %w", err)
	}
	server, err := config.Complete(nil).New("aggregated-apiserver", apiserver.NewEmptyDelegate())
	if err != nil {
		return nil, address{}, fmt.Errorf("making the server: %w", err)
	}

	storage, err := newStorage(host, s.mode)
	if err != nil {
		return nil, address{}, err
	}
	group := apiserver.NewDefaultAPIGroupInfo(servedGroup, scheme, metav1.ParameterCodec, codecs)
	group.PrioritizedVersions = []schema.GroupVersion{servedVersion()}
	group.NegotiatedSerializer = withoutProtobuf{codecs}
	group.VersionedResourcesStorageMap[version] = map[string]registry.Storage{servedResource: storage}
	if err := server.InstallAPIGroup(&group); err != nil {
		return nil, address{}, fmt.Errorf("installing the API: %w", err)
	}
	return server, listening, nil
}

// listen takes any free port on loopback, with a key that is never written down.
func listen(ctx context.Context, config *apiserver.Config) (address, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return address{}, err
	}
	chain, key, err := cert.GenerateSelfSignedCertKey(serviceName+"."+serviceNamespace+".svc", nil, nil)
	if err != nil {
		return address{}, err
	}
	serving := options.NewSecureServingOptions().WithLoopback()
	serving.Listener = listener
	serving.ServerCert.GeneratedCert, err = dynamiccertificates.NewStaticCertKeyContent("self-signed", chain, key)
	if err != nil {
		return address{}, err
	}
	err = serving.ApplyTo(&config.SecureServing, &config.LoopbackClientConfig)
	return address{port: listener.Addr().(*net.TCPAddr).Port, caBundle: chain}, err
}

func delegateAccess(config *apiserver.Config, kubeconfig string) error {
	authentication := options.NewDelegatingAuthenticationOptions()
	authentication.RemoteKubeConfigFile = kubeconfig
	if err := authentication.ApplyTo(&config.Authentication, config.SecureServing, nil); err != nil {
		return err
	}
	authorization := options.NewDelegatingAuthorizationOptions()
	authorization.RemoteKubeConfigFile = kubeconfig
	return authorization.ApplyTo(&config.Authorization)
}

// withoutProtobuf offers only what a note can be encoded in, so that a client which prefers protobuf gets JSON.
type withoutProtobuf struct{ serializer.CodecFactory }

func (c withoutProtobuf) SupportedMediaTypes() []runtime.SerializerInfo {
	var kept []runtime.SerializerInfo
	for _, info := range c.CodecFactory.SupportedMediaTypes() {
		if info.MediaType != runtime.ContentTypeProtobuf {
			kept = append(kept, info)
		}
	}
	return kept
}
