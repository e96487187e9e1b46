package kind

import (
	"context"
	"fmt"
	"strings"
	"time"
)

const (
	startPoll = 2 * time.Second
	// startErrorsBorne lets a pod get over an image that is still being imported. The kubelet tries again within 15 s.
	startErrorsBorne = 3
)

// watchStart returns when the control plane can no longer come up, which kubeadm would take four minutes to admit,
// or when ctx ends. On the way it gives the node its etcd image.
func (c *kindCluster) watchStart(ctx context.Context) error {
	needsEtcd := !c.images.etcdBundled
	for {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(startPoll):
		}
		if needsEtcd {
			if _, err := c.node.exec(ctx, "ctr", "version"); err != nil {
				continue
			}
			if err := c.node.load(ctx, c.images.etcd, loadedEtcd); err != nil {
				return err
			}
			needsEtcd = false
		}
		// This fails while there is no node, and while nothing matches. If the node has died, kind notices.
		complaints, _ := c.node.exec(ctx, "sh", "-c", "journalctl --unit=kubelet --output=cat | grep -e 'Error syncing pod' -e 'command failed'")
		crashed, err := diagnose(complaints)
		if crashed != "" {
			return fmt.Errorf("%s keeps crashing\n%s", crashed, c.lastLines(ctx, crashed))
		}
		if err != nil {
			return err
		}
	}
}

// diagnose reads the kubelet's complaints for a server that keeps crashing, or something that cannot be started at all.
func diagnose(complaints string) (crashed server, err error) {
	for _, s := range servers() {
		about := linesWith(complaints, `pod="kube-system/`+string(s)+"-")
		if len(linesWith(strings.Join(about, "\n"), "CrashLoopBackOff")) > 0 {
			return s, nil
		}
		if len(about) > startErrorsBorne {
			return "", fmt.Errorf("the kubelet cannot start %s: %.600s", s, about[len(about)-1])
		}
	}
	// The kubelet is restarted every second, also while containerd is still starting.
	if exits := linesWith(complaints, `"command failed"`); len(exits) > 5*startErrorsBorne {
		return "", fmt.Errorf("the kubelet keeps exiting: %.600s", exits[len(exits)-1])
	}
	return "", nil
}

func linesWith(text, part string) []string {
	var lines []string
	for line := range strings.Lines(text) {
		if strings.Contains(line, part) {
			lines = append(lines, strings.TrimSpace(line))
		}
	}
	return lines
}
