package kind

import (
	"context"
	"fmt"
	"io"
	"strings"
	"time"
)

const (
	// clusterLabel is what kind marks a cluster's containers with.
	clusterLabel  = "io.x-k8s.kind.cluster"
	removeTimeout = time.Minute
	// killedLogsDir has the logs of the pods that a fault has ended.
	killedLogsDir = "/var/log/killed"
)

// server is a static pod, by the name of its container and its process.
type server string

const (
	etcdServer server = "etcd"
	apiServer  server = "kube-apiserver"
)

// servers has etcd first: when both are down, it is the cause.
func servers() []server { return []server{etcdServer, apiServer} }

// node is a cluster's one container. It asks the engine itself, as kind's calls take no context.
type node struct {
	engine  Engine
	cluster string
}

func (n node) name() string { return n.cluster + "-control-plane" }

func (n node) exec(ctx context.Context, command ...string) (string, error) {
	return n.engine.Run(ctx, append([]string{"exec", n.name()}, command...)...)
}

// copyLog writes the log of every run of a server, oldest first, without the prefix that containerd gives each line.
func (n node) copyLog(ctx context.Context, s server, to io.Writer) error {
	script := fmt.Sprintf(`cat $(ls -tr /var/log/pods/kube-system_%[1]s-*/%[1]s/*.log %[2]s/%[1]s-*/*.log 2>/dev/null) </dev/null | cut -d' ' -f4-`, s, killedLogsDir)
	return n.engine.Stream(ctx, nil, to, "exec", n.name(), "sh", "-c", script)
}

// load copies an image from the engine into the node.
func (n node) load(ctx context.Context, image Image, nameInNode string) error {
	reader, writer := io.Pipe()
	defer reader.Close()
	go func() { writer.CloseWithError(n.engine.Stream(ctx, nil, writer, "save", "--", image.Name)) }()
	// Only this platform is imported: Docker's archive may name others that it does not hold.
	err := n.engine.Stream(ctx, reader, nil, "exec", "--interactive", n.name(),
		"ctr", "--namespace=k8s.io", "images", "import", "--index-name="+nameInNode, "-")
	if err != nil {
		return fmt.Errorf("copying the image %s into the node: %w", image.Name, err)
	}
	return nil
}

// remove deletes the container and its volumes. It is no error if they are not there.
func (n node) remove(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, removeTimeout)
	defer cancel()
	force := []string{"rm", "--force", "--volumes"}
	if n.engine == Podman {
		force = append(force, "--time=0") // It would wait for systemd to shut down.
	}
	err := n.removeListed(ctx, []string{"ps", "--all", "--quiet", "--filter", "label=" + clusterLabel + "=" + n.cluster}, force)
	if err != nil || n.engine != Podman {
		return err
	}
	// There kind makes the volume before the container, so it may be all that an interrupted create left.
	return n.removeListed(ctx, []string{"volume", "ls", "--quiet", "--filter", "label=" + n.name() + "=true"}, []string{"volume", "rm", "--force"})
}

func (n node) removeListed(ctx context.Context, list, remove []string) error {
	listed, err := n.engine.Run(ctx, list...)
	if err == nil && listed != "" {
		_, err = n.engine.Run(ctx, append(remove, strings.Fields(listed)...)...)
	}
	return err
}
