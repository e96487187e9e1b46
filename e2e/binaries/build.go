package binaries

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/watchmatrix/watchmatrix/internal/pin"
	"github.com/watchmatrix/watchmatrix/matrix"
)

func (s *Store) build(ctx context.Context, wanted release, workDir, out string) error {
	tool, err := pin.NewGoTool(ctx, workDir)
	if err != nil {
		return err
	}
	if wanted.program == Kine {
		if err := tool.FindCCompiler(ctx); err != nil {
			return err
		}
	}
	module, packages := pin.Pin{Project: wanted.program.project(), Version: wanted.version}, []string{wanted.program.mainPackage()}
	if slices.Contains(Pinned(wanted.program), wanted.version) {
		err = unpack(module, workDir)
	} else {
		s.progressf("%s has no pin: resolving its modules", wanted)
		err = module.Derive(ctx, tool, []string{runtime.GOOS}, packages)
	}
	if err != nil {
		return err
	}
	return s.compile(ctx, tool, module, wanted.String(), out, packages)
}

// buildMain compiles a main package, the Go files at the top of source, against the modules of a pinned Kubernetes
// version. The files' build constraints are ignored. The cache keeps one binary for each source and pin.
func (s *Store) buildMain(ctx context.Context, name string, source fs.FS, kubernetes matrix.Version) (Binary, error) {
	pinned := Pinned(KubeAPIServer)
	index := slices.IndexFunc(pinned, kubernetes.Accepts)
	if index < 0 {
		return Binary{}, fmt.Errorf("build %s: Kubernetes %s has no pin (pinned: %v)", name, kubernetes, pinned)
	}
	module := pin.Pin{Project: pin.Kubernetes, Version: pinned[index]}
	files, key, err := mainFiles(source, module)
	if err != nil {
		return Binary{}, fmt.Errorf("build %s: %w", name, err)
	}
	entry := s.entry(name, key)
	sum, err := s.ensure(ctx, entry, func(workDir, out string) error {
		tool, err := pin.NewGoTool(ctx, workDir)
		if err != nil {
			return err
		}
		if err := os.CopyFS(filepath.Join(workDir, mainDir), source); err != nil {
			return err
		}
		if err := unpack(module, workDir); err != nil {
			return err
		}
		// Go wants a module that the source imports listed in go.mod. It adds those at the pin's own versions.
		return s.compile(ctx, tool, module, name, out, append([]string{"-mod=mod"}, files...))
	})
	if err != nil {
		return Binary{}, fmt.Errorf("build %s: %w", name, err)
	}
	return Binary{Path: entry.binary(), Version: module.Version, SHA256: sum}, nil
}

const mainDir = "main"

// mainFiles lists the files to compile, as paths in the module, with a key that changes when any input does.
func mainFiles(source fs.FS, module pin.Pin) (files []string, key string, err error) {
	hash := sha256.New()
	goMod, err := pinFiles.ReadFile(path.Join(pinDir, module.FileName("mod")))
	if err != nil {
		return nil, "", err
	}
	hash.Write(goMod)
	err = fs.WalkDir(source, ".", func(name string, file fs.DirEntry, err error) error {
		if err != nil || file.IsDir() || strings.HasSuffix(name, "_test.go") {
			return err
		}
		data, err := fs.ReadFile(source, name)
		fmt.Fprintf(hash, "%q %d\n%s", name, len(data), data)
		if path.Dir(name) == "." && path.Ext(name) == ".go" {
			files = append(files, path.Join(mainDir, name))
		}
		return err
	})
	if err == nil && len(files) == 0 {
		err = fmt.Errorf("no Go file at the top of its source: %w", fs.ErrNotExist)
	}
	return files, fmt.Sprintf("%x", hash.Sum(nil)[:8]), err
}

// compile runs one build at a time: each fills every core, and the next reuses most of its packages.
func (s *Store) compile(ctx context.Context, tool pin.GoTool, module pin.Pin, what, out string, targets []string) error {
	unlock, err := s.lock(ctx, filepath.Join(s.dir, "build.lock"), "another build to finish before "+what)
	if err != nil {
		return err
	}
	defer unlock()
	s.progressf("building %s from source; a first build takes minutes, then it is cached", what)
	started := time.Now()
	tool = tool.ForProject(module.Project)
	// The linker drops debug information, so the compiler need not spend time on it.
	args := slices.Concat([]string{"-trimpath", "-gcflags=all=-dwarf=false"}, targets)

	stop := s.beat(func() string { return fmt.Sprintf("still getting the source of %s (%s)", what, since(started)) })
	progress, err := newEstimate(ctx, tool, args)
	stop()
	if err != nil {
		return err
	}
	ldflags, err := linkFlags(ctx, module, tool)
	if err != nil {
		return err
	}
	compiling := time.Now()
	defer s.beat(func() string {
		return fmt.Sprintf("still building %s (%s): %s", what, since(started), progress.after(time.Since(compiling)))
	})()
	if _, err := tool.RunFollowed(ctx, progress, slices.Concat([]string{"build", "-v", "-ldflags", ldflags, "-o", out}, args)...); err != nil {
		return err
	}
	s.progressf("built %s in %s", what, since(started))
	return nil
}

// linkFlags stamp the version as the project's own release does. etcd has its version in its source.
func linkFlags(ctx context.Context, p pin.Pin, tool pin.GoTool) (string, error) {
	flags := "-s -w"
	kubernetes, suffix := p.Version, ""
	switch p.Project {
	case pin.Etcd, pin.Etcdutl:
		return flags, nil
	case pin.Kine:
		return fmt.Sprintf("%s -X %s/pkg/version.Version=v%s", flags, p.Project.Module(), p.Version), nil
	case pin.KCP:
		required, err := tool.Run(ctx, "list", "-m", "-f", "{{.Version}}", pin.Kubernetes.Module())
		if err != nil {
			return "", err
		}
		if kubernetes, err = matrix.ParseVersion(required); err != nil {
			return "", fmt.Errorf("read the Kubernetes version of kcp %s: %w", p.Version, err)
		}
		suffix = "+kcp-v" + p.Version.String()
	}
	for _, pkg := range []string{"k8s.io/component-base/version", "k8s.io/client-go/pkg/version"} {
		flags += fmt.Sprintf(" -X %[1]s.gitVersion=v%[2]s%[3]s -X %[1]s.gitMajor=%[4]d -X %[1]s.gitMinor=%[5]d",
			pkg, kubernetes, suffix, kubernetes.Major(), kubernetes.Minor())
	}
	return flags, nil
}
