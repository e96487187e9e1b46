package binaries

import (
	"context"
	"embed"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"

	"golang.org/x/mod/modfile"

	"github.com/watchmatrix/watchmatrix/matrix"
)

// The files are not called go.mod, as embed and module archives leave out a folder that holds one.
//
//go:embed pins
var pinFiles embed.FS

const pinDir = "pins"

// pin is a Go module that requires one version of a project and nothing else.
type pin struct {
	project project
	version matrix.Version
}

func (p pin) fileName(extension string) string {
	return fmt.Sprintf("%s-%s.%s", p.project, p.version, extension)
}

func moduleExtensions() []string { return []string{"mod", "sum"} }

// unpack makes dir the embedded module.
func (p pin) unpack(dir string) error {
	for _, extension := range moduleExtensions() {
		data, err := pinFiles.ReadFile(path.Join(pinDir, p.fileName(extension)))
		if err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(dir, "go."+extension), data, 0o644); err != nil {
			return err
		}
	}
	return nil
}

// derive makes the tool's folder a module in which the packages build on each of the systems.
func (p pin) derive(ctx context.Context, tool goTool, systems, packages []string) error {
	upstreamPath, err := tool.run(ctx, "list", "-m", "-f", "{{.GoMod}}", p.project.module()+"@v"+p.version.String())
	if err != nil {
		return fmt.Errorf("find %s %s on the Go module proxy: %w", p.project, p.version, err)
	}
	upstream, err := os.ReadFile(upstreamPath)
	if err != nil {
		return err
	}
	goMod, err := p.goMod(upstream)
	if err != nil {
		return fmt.Errorf("read the go.mod of %s %s: %w", p.project, p.version, err)
	}
	if err := os.WriteFile(filepath.Join(tool.dir, "go.mod"), goMod, 0o644); err != nil {
		return err
	}
	for _, system := range systems {
		if _, err := tool.forProject(p.project).with("GOOS="+system).run(ctx, append([]string{"list", "-mod=mod", "-deps"}, packages...)...); err != nil {
			return fmt.Errorf("resolve the dependencies of %s %s: %w", p.project, p.version, err)
		}
	}
	return nil
}

// goMod carries over what Go honours only in the main module: the go, godebug and replace lines.
func (p pin) goMod(upstreamGoMod []byte) ([]byte, error) {
	upstream, err := modfile.Parse("go.mod", upstreamGoMod, nil)
	if err != nil {
		return nil, err
	}
	var text strings.Builder
	text.WriteString("module watchmatrix.invalid/pin\n")
	if upstream.Go != nil {
		fmt.Fprintf(&text, "go %s\n", upstream.Go.Version)
	}
	for _, setting := range upstream.Godebug {
		fmt.Fprintf(&text, "godebug %s=%s\n", setting.Key, setting.Value)
	}
	fmt.Fprintf(&text, "require %s v%s\n", p.project.module(), p.version)
	for _, replace := range upstream.Replace {
		old := strings.TrimSpace(replace.Old.Path + " " + replace.Old.Version)
		if !modfile.IsDirectoryPath(replace.New.Path) {
			fmt.Fprintf(&text, "replace %s => %s %s\n", old, replace.New.Path, replace.New.Version)
		} else if version, needed := p.siblingVersion(); needed {
			fmt.Fprintf(&text, "replace %s => %s %s\n", old, replace.Old.Path, version)
		}
	}
	return []byte(text.String()), nil
}

// siblingVersion is the published version of the modules that the project takes from its own tree.
// etcd requires those at their real versions, and so needs no replacement.
func (p pin) siblingVersion() (version string, needed bool) {
	if p.project == kubernetesProject {
		return "v0." + strings.TrimPrefix(p.version.String(), "1."), true
	}
	return "v" + p.version.String(), p.project == kcpProject
}

// WritePin writes into dir the two files that pin a version of the program, and of the others in its Go module,
// for Linux and macOS. It is how the embedded pins are made. It returns the files' paths.
//
// Deprecated: only watchmatrix itself needs this.
func WritePin(ctx context.Context, program Program, version matrix.Version, dir string) ([]string, error) {
	if err := program.validate(); err != nil {
		return nil, err
	}
	if !version.HasPatch() {
		return nil, fmt.Errorf("a pin needs a patch number, such as %s.0", version)
	}
	workDir, err := os.MkdirTemp("", "watchmatrix-pin-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(workDir)
	tool, err := newGoTool(ctx, workDir)
	if err != nil {
		return nil, err
	}
	p := pin{program.project(), version}
	var packages []string
	for _, sibling := range programs() {
		if sibling.project() == p.project {
			packages = append(packages, sibling.mainPackage())
		}
	}
	if err := p.derive(ctx, tool, []string{"linux", "darwin"}, packages); err != nil {
		return nil, err
	}
	var written []string
	for _, extension := range moduleExtensions() {
		data, err := os.ReadFile(filepath.Join(workDir, "go."+extension))
		if err != nil {
			return written, err
		}
		target := filepath.Join(dir, p.fileName(extension))
		if err := os.WriteFile(target, data, 0o644); err != nil {
			return written, err
		}
		written = append(written, target)
	}
	return written, nil
}
