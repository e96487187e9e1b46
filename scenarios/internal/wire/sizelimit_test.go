package wire

import (
	"io"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

func TestTheSizeLimitHoldsForEachItem(t *testing.T) {
	g := NewWithT(t)
	half := strings.Repeat(" ", maxEventBytes/2+1)
	events, err := readAll(strings.NewReader(`{"padding":"`+half+`",`+addedEvent[1:]+`{"padding":"`+half+`",`+addedEvent[1:]), JSON)
	g.Expect(err).To(MatchError(io.EOF))
	g.Expect(events).To(HaveLen(2))

	read := func(items string) error {
		_, err := readList(strings.NewReader(`{"items":[`+items+`]}`), func(object) error { return nil })
		return err
	}
	g.Expect(read(`{"a":"` + half + `"},{"a":"` + half + `"}`)).To(Succeed())
	g.Expect(read(`{"a":"` + half + half + half + `"}`)).To(MatchError("malformed answer: an item of the list is larger than 16 MiB"))
}
