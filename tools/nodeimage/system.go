package main

import (
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
)

const (
	entrypoint       = "usr/local/bin/shield-host"
	unitDir          = "etc/systemd/system/"
	containerdConfig = "etc/containerd/config.toml"
	// pauseImage is the name under which containerd is told to look for it.
	pauseImage = "localhost/watchmatrix/pause:1"
)

var (
	//go:embed files/shield-host
	shieldHost []byte
	//go:embed files/import-images.service
	importImages []byte
)

// edit changes one of kind's files to suit Debian's containerd, and a host whose root may not raise limits.
type edit struct{ file, pattern, replacement string }

func edits() []edit {
	return []edit{
		{containerdConfig, `restrict_oom_score_adj = false`, `restrict_oom_score_adj = true`},
		{containerdConfig, `sandbox_image = .*`, `sandbox_image = "` + pauseImage + `"`},
		// That file gives pods a made-up DMI identity, which no control plane reads.
		{containerdConfig, `base_runtime_spec = .*`, ``},
		{unitDir + "containerd.service", `(?m)^(Limit\w+|OOMScoreAdjust|ExecStartPre)=.*\n`, ``},
		{unitDir + "containerd.service", `/usr/local/bin/containerd`, `/usr/bin/containerd`},
	}
}

// kindFiles are the entrypoint and units of kind's base image, in the version of kind that go.mod requires.
func kindFiles(ctx context.Context) (fs.FS, error) {
	cmd := exec.CommandContext(ctx, "go", "mod", "download", "-json", "sigs.k8s.io/kind")
	cmd.Stderr = os.Stderr
	output, err := cmd.Output()
	var module struct{ Dir string }
	if err == nil {
		err = json.Unmarshal(output, &module)
	}
	if err != nil {
		return nil, fmt.Errorf("finding kind's module (run this in a checkout of watchmatrix): %w", err)
	}
	return os.DirFS(filepath.Join(module.Dir, "images", "base", "files")), nil
}

// systemFiles turn a Debian root into a kind node that lacks only its programs.
func systemFiles(kind fs.FS) ([]file, error) {
	files := []file{
		{name: entrypoint, data: shieldHost, executable: true},
		{name: unitDir + "import-images.service", data: importImages},
		{name: "etc/systemd/journald.conf.d/node.conf", data: []byte("[Journal]\nReadKMsg=no\n")},
	}
	for _, unit := range []string{"containerd.service", "undo-mount-hacks.service", "import-images.service"} {
		files = append(files, file{name: unitDir + "multi-user.target.wants/" + unit, link: "../" + unit})
	}
	// In a privileged container these would act on the host's consoles, kernel and disks.
	for _, unit := range []string{
		"getty.target", "console-getty.service", "systemd-logind.service", "systemd-sysctl.service", "systemd-modules-load.service",
		"systemd-binfmt.service", "proc-sys-fs-binfmt_misc.automount", "systemd-remount-fs.service", "systemd-repart.service",
	} {
		files = append(files, file{name: unitDir + unit, link: "/dev/null"})
	}
	applied := 0
	err := fs.WalkDir(kind, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := fs.ReadFile(kind, name)
		for _, e := range edits() {
			if pattern := regexp.MustCompile(e.pattern); e.file == name && pattern.Match(data) {
				data = pattern.ReplaceAllLiteral(data, []byte(e.replacement))
				applied++
			}
		}
		// A module's archive keeps no file modes.
		files = append(files, file{name: name, data: data, executable: path.Base(path.Dir(name)) == "bin"})
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("reading kind's base image files: %w", err)
	}
	if applied != len(edits()) {
		return nil, fmt.Errorf("kind's containerd files have changed: only %d of %d edits apply", applied, len(edits()))
	}
	return files, nil
}
