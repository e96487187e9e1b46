package manifests

import (
	"fmt"
	"slices"
	"strings"

	"github.com/watchmatrix/watchmatrix/matrix"
)

func write(apiServer, etcd server) (string, error) {
	progress, err := etcd.takeProgressInterval()
	if err != nil {
		return "", err
	}
	var text strings.Builder
	text.WriteString("# Made from static pod manifests. Run it with: watchmatrix run --matrix FILE\n")
	for _, note := range slices.Concat(apiServer.notes, etcd.notes) {
		fmt.Fprintf(&text, "# %s\n", note)
	}
	fmt.Fprintf(&text, "version: 1\nkubernetes: %q\netcd: %q\nprogressNotify: %s\n", apiServer.version, etcd.version, progress)
	apiServer.writeFlags(&text, "apiserverArgs")
	etcd.writeFlags(&text, "etcdArgs")
	return text.String(), nil
}

// takeProgressInterval moves etcd's flag to the setting that stands for it. Without the flag, a cell would get kubeadm's 5 s.
func (s *server) takeProgressInterval() (progress matrix.ProgressInterval, err error) {
	isInterval := func(f flag) bool { return f.plainName() == progressFlag && f.reasonToDrop(s.program) == "" }
	progress = matrix.ProgressOff
	for _, f := range s.flags {
		if !isInterval(f) {
			continue
		}
		if progress, err = progressInterval(f.value); err != nil {
			return 0, fmt.Errorf("%s: --%s: %w", s.file, f.name, err)
		}
	}
	s.flags = slices.DeleteFunc(s.flags, isInterval)
	if s.file == "" {
		s.notef("MATTERS: etcd has no manifest here, so the cell has etcd's defaults, on which some scenarios fail. Set progressNotify, etcdArgs and etcdMembers as yours runs.")
	}
	return progress, nil
}

// writeFlags leaves out the value of a dropped flag, which may be a secret.
func (s *server) writeFlags(text *strings.Builder, key string) {
	var kept, dropped []string
	for _, f := range s.flags {
		if reason := f.reasonToDrop(s.program); reason != "" {
			dropped = append(dropped, fmt.Sprintf("  # dropped --%s: %s\n", f.name, reason))
		} else {
			kept = append(kept, fmt.Sprintf("  - %q\n", f))
		}
	}
	fmt.Fprintf(text, "%s:\n%s%s", key, strings.Join(kept, ""), strings.Join(dropped, ""))
}
