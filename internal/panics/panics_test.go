package panics

import (
	"io"
	"testing"

	. "github.com/onsi/gomega"
)

func TestCatch(t *testing.T) {
	g := NewWithT(t)
	g.Expect(Catch(func() error { return io.EOF })).To(Equal(io.EOF))
	err := Catch(func() error { panic("a bug") })
	g.Expect(err).To(MatchError(ErrRecovered))
	g.Expect(err.Error()).To(And(ContainSubstring("a bug"), ContainSubstring("panics_test.go")))
}
