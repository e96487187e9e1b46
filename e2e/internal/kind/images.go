package kind

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/watchmatrix/watchmatrix/e2e/binaries"
	"github.com/watchmatrix/watchmatrix/e2e/internal/cluster"
	"github.com/watchmatrix/watchmatrix/matrix"
)

// What the backend must know of the node images that tools/nodeimage builds.
const (
	// localNodeRepository is tagged "v" and the Kubernetes version.
	localNodeRepository = "localhost/watchmatrix/node"
	// localEtcdRepository is in such a node's own containerd, tagged with the etcd version.
	localEtcdRepository = "localhost/watchmatrix/etcd"
	// etcdLabel lists those tags, with commas between. An image that has it has no pod network.
	etcdLabel = "watchmatrix.etcd"
)

const (
	publishedNodeRepository = "docker.io/kindest/node"
	publishedEtcdRepository = "registry.k8s.io/etcd"
)

// publishedNodes are pinned apart from the binaries, as few patch releases have an image.
func publishedNodes() map[string]string {
	return map[string]string{
		"1.32.11": "5fc52d52a7b9574015299724bd68f183702956aa4a2116ae75a63cb574b35af8",
		"1.33.12": "3f5c8443c620245e4d355cfe09e96a91ead32ceaa569d3f1ca9edf0cb2fe2ff4",
		"1.34.11": "44e222ee2132dab25ff87301682f89eb82c7880ea3a1bf543bfe9708fd08d67d",
		"1.35.8":  "07b2536e30b803ed61d1677a79df6115f798ce64c80f9e22f6ed45afd09323c0",
		"1.36.4":  "099e049362a1526b2db71494e1947aae99bd16290d7c895f2b7ea312e3cbfaed",
		"1.37.0":  "a1ed56cfb0e7b93589bdf97c8cd566405a265939e3620fc4f5de89adff580ae5",
	}
}

// publishedEtcds are the patches that a request for a minor gets.
func publishedEtcds() []string { return []string{"3.5.21", "3.6.8", "3.7.0"} }

// unpublishedEtcds are the gaps in Kubernetes' list of the images that it has promoted, as far as 3.6.1.
func unpublishedEtcds() []string { return []string{"3.5.18", "3.5.19", "3.5.20", "3.6.0"} }

// Image is an image that the engine has.
type Image struct {
	Name string
	// Digest is the registry's if the image was pulled, and otherwise the image's ID.
	Digest string
	Labels map[string]string
}

// Inspect fails if the engine does not have the image.
func (e Engine) Inspect(ctx context.Context, name string) (Image, error) {
	output, err := e.Run(ctx, "image", "inspect", "--", name)
	if err != nil {
		return Image{}, err
	}
	var found []struct {
		ID          string
		RepoDigests []string
		Config      struct{ Labels map[string]string }
	}
	if err := json.Unmarshal([]byte(output), &found); err != nil || len(found) != 1 {
		return Image{}, fmt.Errorf("%s describes image %s as %.200q", e, name, output)
	}
	image := Image{Name: name, Digest: "sha256:" + strings.TrimPrefix(found[0].ID, "sha256:"), Labels: found[0].Config.Labels}
	for _, reference := range append([]string{name}, found[0].RepoDigests...) {
		if _, digest, ok := strings.Cut(reference, "@"); ok && !strings.HasPrefix(reference, "localhost/") {
			image.Digest = digest
			break
		}
	}
	return image, nil
}

func (i Image) bundledEtcds() []string {
	return strings.FieldsFunc(i.Labels[etcdLabel], func(r rune) bool { return r == ',' })
}

func (i Image) hasPodNetwork() bool { return i.Labels[etcdLabel] == "" }

// images are what a cell runs.
type images struct {
	node, etcd Image
	// etcdBundled says that etcd is inside the node image, which then vouches for its contents.
	etcdBundled bool
}

// getImage turns a name into an image of the engine's, pulling it or not.
type getImage func(ctx context.Context, name string) (Image, error)

func (e Engine) findImages(ctx context.Context, cell matrix.Cell, podNetwork bool, get getImage) (images, error) {
	node, err := e.findNode(ctx, cell, podNetwork, get)
	if err != nil {
		return images{}, err
	}
	name := cell.Images.Etcd
	if name == "" {
		if tag, ok := newestAccepted(cell.Etcd, node.bundledEtcds()); ok {
			name = localEtcdRepository + ":" + tag
		} else if name, err = publishedEtcd(cell.Etcd); err != nil {
			return images{}, err
		}
	}
	if tag, ok := strings.CutPrefix(name, localEtcdRepository+":"); ok && slices.Contains(node.bundledEtcds(), tag) {
		return images{node: node, etcd: Image{Name: name}, etcdBundled: true}, nil
	}
	etcd, err := get(ctx, name)
	return images{node: node, etcd: etcd}, err
}

// findNode prefers an image that was built here, unless the cell needs the pod network of a published one.
func (e Engine) findNode(ctx context.Context, cell matrix.Cell, podNetwork bool, get getImage) (Image, error) {
	if cell.Images.Node != "" {
		return get(ctx, cell.Images.Node)
	}
	listed, err := e.Run(ctx, "images", "--format", "{{.Repository}}:{{.Tag}}", localNodeRepository)
	if err != nil {
		return Image{}, err
	}
	tag, builtHere := newestAccepted(cell.Kubernetes, strings.Fields(strings.ReplaceAll(listed, localNodeRepository+":", "")))
	if !builtHere || podNetwork {
		name, err := publishedNode(cell.Kubernetes)
		var published Image
		if err == nil {
			published, err = get(ctx, name)
		}
		if err == nil {
			return published, nil
		}
		if !builtHere {
			return Image{}, fmt.Errorf("%w; \"go run ./tools/nodeimage --k8s %s\" in a checkout builds one", err, cell.Kubernetes)
		}
	}
	return e.Inspect(ctx, localNodeRepository+":"+tag)
}

func publishedNode(request matrix.Version) (string, error) {
	for version, digest := range publishedNodes() {
		if _, ok := newestAccepted(request, []string{version}); ok {
			return fmt.Sprintf("%s:v%s@sha256:%s", publishedNodeRepository, version, digest), nil
		}
	}
	if !request.HasPatch() {
		return "", fmt.Errorf("no node image is pinned for Kubernetes %s: name a patch, or an image as images.node", request)
	}
	return fmt.Sprintf("%s:v%s", publishedNodeRepository, request), nil
}

func publishedEtcd(request matrix.Version) (string, error) {
	if slices.Contains(unpublishedEtcds(), request.String()) {
		return "", fmt.Errorf("no image of etcd %s was published: name one as images.etcd, or pass --backend process", request)
	}
	version, pinned := newestAccepted(request, publishedEtcds())
	if request.HasPatch() {
		version = request.String()
	} else if !pinned {
		return "", fmt.Errorf("no image is pinned for etcd %s: name a patch, or an image as images.etcd", request)
	}
	return publishedEtcdRepository + ":" + version + "-0", nil
}

// newestAccepted picks from tags that are versions, and ignores the others.
func newestAccepted(request matrix.Version, tags []string) (tag string, found bool) {
	var newest matrix.Version
	for _, candidate := range tags {
		if version, err := matrix.ParseVersion(candidate); err == nil && request.Accepts(version) && version.Compare(newest) > 0 {
			newest, tag = version, candidate
		}
	}
	return tag, tag != ""
}

// pulling gets an image that the engine lacks by pull, where the store's source allows that.
func (e Engine) pulling(store *binaries.Store, pull getImage) getImage {
	return func(ctx context.Context, name string) (Image, error) {
		image, err := e.Inspect(ctx, name)
		switch {
		case err == nil || ctx.Err() != nil:
			return image, err
		case store.Source() == binaries.Build:
			return Image{}, fmt.Errorf("%s does not have the image %s, and the source \"build\" pulls none", e, withoutDigest(name))
		default:
			return pull(ctx, name)
		}
	}
}

func (e Engine) getImages(ctx context.Context, spec cluster.Spec) (images, error) {
	return e.findImages(ctx, spec.Cell, spec.PodNetwork, e.pulling(spec.Binaries, func(ctx context.Context, name string) (Image, error) {
		spec.Logf("pulling %s", withoutDigest(name))
		if _, err := e.Run(ctx, "pull", "--quiet", "--", name); err != nil {
			return Image{}, fmt.Errorf("the image %s is not here and cannot be pulled (%w)", withoutDigest(name), err)
		}
		return e.Inspect(ctx, name)
	}))
}

// MissingImages names the images that the cell would have to pull. It pulls none.
func (e Engine) MissingImages(ctx context.Context, cell matrix.Cell, store *binaries.Store) ([]string, error) {
	var missing []string
	_, err := e.findImages(ctx, cell, false, e.pulling(store, func(_ context.Context, name string) (Image, error) {
		missing = append(missing, withoutDigest(name))
		return Image{Name: name}, nil
	}))
	return missing, err
}

// withoutDigest shortens a name for a message, if a tag is left to tell the image by.
func withoutDigest(name string) string {
	if short, _, _ := strings.Cut(name, "@"); strings.Contains(short[strings.LastIndex(short, "/")+1:], ":") {
		return short
	}
	return name
}
