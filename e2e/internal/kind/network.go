package kind

import (
	"context"
	"fmt"
)

// simpleNetwork is for a node that was built locally, which has no network plugin and no kube-proxy. Its pods get one
// subnet, and a route to the Service "kubernetes".
const simpleNetwork = `mkdir -p /opt/cni /etc/cni/net.d; ln -s /usr/lib/cni /opt/cni/bin
cat >/etc/cni/net.d/10-pods.conflist <<'END'
{"cniVersion": "0.3.1", "name": "pods", "plugins": [
  {"type": "ptp", "ipam": {"type": "host-local", "subnet": "10.244.0.0/24", "routes": [{"dst": "0.0.0.0/0"}]}}]}
END
iptables -w -t nat -A PREROUTING -d 10.96.0.1 -p tcp --dport 443 -j REDIRECT --to-ports 6443`

// awaitNode keeps a user's first pod from meeting a node that is not ready. With no pod network, it never will be.
func (c *kindCluster) awaitNode(ctx context.Context) error {
	if !c.spec.PodNetwork {
		return nil
	}
	if !c.images.node.hasPodNetwork() {
		if _, err := c.node.exec(ctx, "sh", "-ec", simpleNetwork); err != nil {
			return fmt.Errorf("giving the node a pod network: %w", err)
		}
	}
	if _, err := c.node.exec(ctx, "kubectl", "--kubeconfig=/etc/kubernetes/admin.conf", "wait", "--for=condition=Ready", "node", "--all", "--timeout=3m"); err != nil {
		return fmt.Errorf("waiting for the node to be ready: %w", err)
	}
	return nil
}
