package render_test

import (
	"strings"

	. "github.com/onsi/gomega"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	goldmarkhtml "github.com/yuin/goldmark/renderer/html"
	"golang.org/x/net/html"
)

func parseHTML(g Gomega, source string) *html.Node {
	root, err := html.Parse(strings.NewReader(source))
	g.Expect(err).NotTo(HaveOccurred())
	return root
}

// parseMarkdown reads GitHub's dialect, and lets raw HTML through so that an injection would show.
func parseMarkdown(g Gomega, source string) *html.Node {
	var page strings.Builder
	converter := goldmark.New(goldmark.WithExtensions(extension.GFM), goldmark.WithRendererOptions(goldmarkhtml.WithUnsafe()))
	g.Expect(converter.Convert([]byte(source), &page)).To(Succeed())
	return parseHTML(g, page.String())
}

func shownText(root *html.Node) string {
	var text strings.Builder
	for node := range root.Descendants() {
		if node.Type == html.TextNode && node.Parent.Data != "style" {
			text.WriteString(node.Data)
		}
	}
	return text.String()
}

// skeleton is a document's elements and their attributes' names. A line break is part of the text.
func skeleton(root *html.Node) string {
	var names []string
	for node := range root.Descendants() {
		if node.Type == html.ElementNode && node.Data != "br" {
			names = append(names, "\n"+node.Data)
			for _, attribute := range node.Attr {
				names = append(names, attribute.Key)
			}
		}
	}
	return strings.Join(names, " ")
}

// asRead is what a person sees of each format that people read.
func (o output) asRead(g Gomega) map[string]string {
	return map[string]string{
		"terminal":     o.text,
		"Markdown":     shownText(parseMarkdown(g, o.markdown)),
		"step summary": shownText(parseMarkdown(g, o.summary)),
		"HTML":         shownText(parseHTML(g, o.html)),
	}
}
