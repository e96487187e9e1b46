package kind

import (
	"context"
	"fmt"
	"strings"
	"time"
)

const (
	startPoll = 2 * time.Second
	// maxStartErrors lets a pod get over an image that has only just been imported. The kubelet tries again within 15 s.
	maxStartErrors = 3
)

// watchStart returns when the control plane can no longer come up, which kubeadm would take four minutes to admit,
// or when ctx ends. On the way it gives the node its etcd image.
func (c *kindCluster) watchStart(ctx context.Context) error {
	needsEtcd, whileImporting := !c.images.etcdBundled, ""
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
			needsEtcd, whileImporting = false, c.kubeletErrors(ctx)
		}
		crashed, err := diagnose(sinceImport(c.kubeletErrors(ctx), whileImporting))
		if crashed != "" {
			return fmt.Errorf("%s keeps crashing\n%s", crashed, c.lastLines(ctx, crashed))
		}
		if err != nil {
			return err
		}
	}
}

// kubeletErrors gives none while there is no node. If the node has died, kind notices.
func (c *kindCluster) kubeletErrors(ctx context.Context) string {
	lines, _ := c.node.exec(ctx, "sh", "-c", "journalctl --unit=kubelet --output=cat | grep -e 'Error syncing pod' -e 'command failed'")
	return lines
}

// sinceImport leaves out what a slow import of etcd's image explains. An API server that had to start without etcd goes on
// backing off for a while after it, so that one is left for kubeadm to judge.
func sinceImport(log, whileImporting string) string {
	if log = strings.TrimPrefix(log, whileImporting); !strings.Contains(whileImporting, podOf(etcdServer)) {
		return log
	}
	return strings.ReplaceAll(log, podOf(apiServer), "")
}

func podOf(s server) string { return `pod="kube-system/` + string(s) + "-" }

// diagnose reads the kubelet's errors for a server that keeps crashing, or something that cannot be started at all.
func diagnose(log string) (crashed server, err error) {
	for _, s := range servers() {
		about := linesWith(log, podOf(s))
		if len(linesWith(strings.Join(about, "\n"), "CrashLoopBackOff")) > 0 {
			return s, nil
		}
		if len(about) > maxStartErrors {
			return "", fmt.Errorf("the kubelet cannot start %s: %.600s", s, about[len(about)-1])
		}
	}
	// The kubelet is restarted every second, also while containerd is still starting.
	if exits := linesWith(log, `"command failed"`); len(exits) > 5*maxStartErrors {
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
