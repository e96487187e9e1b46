package binaries

import (
	"fmt"
	"strings"
)

// Source says where a binary that is not in the cache comes from.
type Source string

const (
	// Auto takes the same release from envtest's folders, or tries Download, and says so when it falls back to Build.
	Auto Source = "auto"
	// Download takes the official release and verifies its checksum.
	Download Source = "download"
	// Build compiles pinned Go modules and contacts only the Go module proxy. No image is pulled either.
	Build Source = "build"
)

// parseSource reads "auto", "download" or "build".
func parseSource(text string) (Source, error) {
	switch source := Source(strings.ToLower(strings.TrimSpace(text))); source {
	case Auto, Download, Build:
		return source, nil
	default:
		return "", fmt.Errorf("unknown source %q: use auto, download or build", text)
	}
}
