package wire

import (
	"io"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

func TestTheSizeLimitHoldsForEachItem(t *testing.T) {
	g := NewWithT(t)
	over := strings.Repeat(" ", MaxEventBytes/2+1)
	events, err := readAll(strings.NewReader(`{"padding":"`+over+`",`+addedEvent[1:]+`{"padding":"`+over+`",`+addedEvent[1:]), JSON)
	g.Expect(err).To(MatchError(io.EOF))
	g.Expect(events).To(HaveLen(2))

	read := func(items string) error {
		_, err := readList(strings.NewReader(`{"items":[`+items+`]}`), func(object) error { return nil })
		return err
	}
	g.Expect(read(`{"a":"` + over + `"},{"a":"` + over + `"}`)).To(Succeed())
	g.Expect(read(`{"a":"` + over + over + over + `"}`)).To(MatchError("malformed answer: an item of the list is larger than 16 MiB"))
}
