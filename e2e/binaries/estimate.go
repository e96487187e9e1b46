package binaries

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/watchmatrix/watchmatrix/internal/pin"
)

// estimate follows a build by the packages that "go build -v" names as it begins them. They count by the size of
// their source, as the small ones come first.
type estimate struct {
	mu          sync.Mutex
	sizes       map[string]int64
	total, done int64
	unread      string
}

// newEstimate lists what is not in Go's build cache. On the way it downloads the modules.
func newEstimate(ctx context.Context, tool pin.GoTool, buildArgs []string) (*estimate, error) {
	const stale = "{{if .Stale}}{{.ImportPath}}\t{{.Dir}}{{range .GoFiles}}\t{{.}}{{end}}{{range .CFiles}}\t{{.}}{{end}}{{end}}"
	listed, err := tool.Run(ctx, slices.Concat([]string{"list", "-deps", "-f", stale}, buildArgs)...)
	e := &estimate{sizes: map[string]int64{}}
	for line := range strings.Lines(listed) {
		fields := strings.Split(strings.TrimSpace(line), "\t")
		for _, file := range fields[min(2, len(fields)):] {
			if info, err := os.Stat(filepath.Join(fields[1], file)); err == nil {
				e.sizes[fields[0]] += info.Size()
				e.total += info.Size()
			}
		}
	}
	return e, err
}

func (e *estimate) Write(output []byte) (int, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	lines := strings.Split(e.unread+string(output), "\n")
	for _, name := range lines[:len(lines)-1] {
		e.done += e.sizes[name]
	}
	e.unread = lines[len(lines)-1]
	return len(output), nil
}

// after says how far the build is once it has run for that long.
func (e *estimate) after(elapsed time.Duration) string {
	e.mu.Lock()
	defer e.mu.Unlock()
	share := float64(e.done) / float64(max(e.total, 1))
	switch left := elapsed.Minutes() * (1 - share) / share; {
	case e.done >= e.total:
		return "finishing"
	case share < 0.05:
		return "just begun"
	case left < 1:
		return fmt.Sprintf("%.0f%%, under a minute left", 100*share)
	default:
		return fmt.Sprintf("%.0f%%, about %.0f min left", 100*share, left)
	}
}
