// Package pin makes the Go modules from which servers are built, and runs the go command in them.
package pin

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/mod/modfile"

	"github.com/watchmatrix/watchmatrix/matrix"
)

// Pin is a Go module that requires one version of a project and nothing else.
type Pin struct {
	Project Project
	Version matrix.Version
}

// FileName is that of one of the pin's two files.
func (p Pin) FileName(extension string) string {
	return fmt.Sprintf("%s-%s.%s", p.Project, p.Version, extension)
}

// Extensions are those of a pin's files, and of the go.mod and go.sum that they stand for.
func Extensions() []string { return []string{"mod", "sum"} }

// Derive makes the tool's folder a module in which the packages build on each of the systems.
func (p Pin) Derive(ctx context.Context, tool GoTool, systems, packages []string) error {
	upstreamPath, err := tool.Run(ctx, "list", "-m", "-f", "{{.GoMod}}", p.Project.Module()+"@v"+p.Version.String())
	if err != nil {
		return fmt.Errorf("find %s %s on the Go module proxy: %w", p.Project, p.Version, err)
	}
	upstream, err := os.ReadFile(upstreamPath)
	if err != nil {
		return err
	}
	goMod, err := p.goMod(upstream)
	if err != nil {
		return fmt.Errorf("read the go.mod of %s %s: %w", p.Project, p.Version, err)
	}
	if err := os.WriteFile(filepath.Join(tool.dir, "go.mod"), goMod, 0o644); err != nil {
		return err
	}
	for _, system := range systems {
		if _, err := tool.ForProject(p.Project).with("GOOS="+system).Run(ctx, append([]string{"list", "-mod=mod", "-deps"}, packages...)...); err != nil {
			return fmt.Errorf("resolve the dependencies of %s %s: %w", p.Project, p.Version, err)
		}
	}
	return nil
}

// goMod carries over what Go honours only in the main module: the go, godebug and replace lines.
func (p Pin) goMod(upstreamGoMod []byte) ([]byte, error) {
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
	fmt.Fprintf(&text, "require %s v%s\n", p.Project.Module(), p.Version)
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
func (p Pin) siblingVersion() (version string, needed bool) {
	if p.Project == Kubernetes {
		return "v0." + strings.TrimPrefix(p.Version.String(), "1."), true
	}
	return "v" + p.Version.String(), p.Project == KCP
}

// Write writes into dir the two files that pin a version of the program, and of the others in its Go module,
// for Linux and macOS. It is how the embedded pins are made. It returns the files' paths.
func Write(ctx context.Context, program string, version matrix.Version, dir string) ([]string, error) {
	if err := ValidateProgram(program); err != nil {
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
	tool, err := NewGoTool(ctx, workDir)
	if err != nil {
		return nil, err
	}
	p := Pin{Project: ProjectOf(program), Version: version}
	var packages []string
	for _, sibling := range p.Project.programs() {
		packages = append(packages, p.Project.MainPackage(sibling))
	}
	if err := p.Derive(ctx, tool, []string{"linux", "darwin"}, packages); err != nil {
		return nil, err
	}
	var written []string
	for _, extension := range Extensions() {
		data, err := os.ReadFile(filepath.Join(workDir, "go."+extension))
		if err != nil {
			return written, err
		}
		target := filepath.Join(dir, p.FileName(extension))
		if err := os.WriteFile(target, data, 0o644); err != nil {
			return written, err
		}
		written = append(written, target)
	}
	return written, nil
}
