package wire

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
)

func TestA403IsAMissingPermissionOnlyBeforeAWatchWasAccepted(t *testing.T) {
	for name, c := range map[string]struct {
		first     roundTripper
		forbidden OmegaMatcher
	}{
		"from the start": {status(403), HaveOccurred()},
		"after a watch":  {breaksAfter(""), Succeed()},
	} {
		// client-go's pause between errors goes by the real clock, so this cannot run in a bubble.
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			g := NewWithT(t)
			server := serve(c.first, status(403))
			informer, err := server.things(g).Inform(t.Context(), "", AllowStreaming)
			g.Expect(err).NotTo(HaveOccurred())
			g.Eventually(func() int { return len(server.received()) }, time.Minute).Should(BeNumerically(">", 2))
			g.Expect(informer.Log().Forbidden).To(c.forbidden)
		})
	}
}
