package xslices_test

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/watchmatrix/watchmatrix/internal/xslices"
)

func TestTheOrderAndTheArgumentStay(t *testing.T) {
	g, words := NewWithT(t), []string{"b", "", "a", "B", "b"}
	g.Expect(xslices.Map(words, strings.ToUpper)).To(HaveExactElements("B", "", "A", "B", "B"))
	g.Expect(xslices.Filter(words, func(word string) bool { return word != "b" })).To(HaveExactElements("", "a", "B"))
	g.Expect(xslices.Unique(words)).To(HaveExactElements("b", "a", "B"))
	g.Expect(xslices.Distinct(words, strings.ToUpper)).To(HaveExactElements("B", "A"))
	g.Expect(xslices.GroupBy(words, strings.ToUpper)).To(Equal([][]string{{"b", "B", "b"}, {""}, {"a"}}))
	g.Expect(words).To(HaveExactElements("b", "", "a", "B", "b"))
}
