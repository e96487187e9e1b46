package render

import (
	"fmt"
	"strings"
	"time"

	"github.com/watchmatrix/watchmatrix/internal/xslices"
)

// words joins the texts that are not empty.
func words(separator string, texts ...string) string {
	return strings.Join(nonEmpty(texts...), separator)
}

func nonEmpty(texts ...string) []string {
	return xslices.Filter(texts, func(text string) bool { return text != "" })
}

func prefixed(prefix, text string) string {
	if text == "" {
		return ""
	}
	return prefix + text
}

func bracketed(text string) string {
	if text == "" {
		return ""
	}
	return "(" + text + ")"
}

func timestamp(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format("2006-01-02 15:04 UTC")
}

func duration(ms float64) string {
	switch size := max(ms, -ms); {
	case size >= 1000:
		return fmt.Sprintf("%.1f s", ms/1000)
	case size >= 10 || ms == float64(int(ms)):
		return fmt.Sprintf("%.0f ms", ms)
	default:
		return fmt.Sprintf("%.1f ms", ms)
	}
}

func plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// firstFew lists up to limit items, and counts the rest.
func firstFew(items []string, limit int) string {
	if len(items) <= limit {
		return strings.Join(items, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(items[:limit], ", "), len(items)-limit)
}
