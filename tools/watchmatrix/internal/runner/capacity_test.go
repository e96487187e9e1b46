package runner

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/onsi/gomega"

	"github.com/watchmatrix/watchmatrix/e2e"
	"github.com/watchmatrix/watchmatrix/matrix"
)

// queue makes cells ask for a place. Those that got one are in the channel whenever synctest.Wait returns.
func queue(ctx context.Context, c *capacity, backend e2e.Backend, cells int) <-chan admission {
	admitted := make(chan admission, cells)
	for range cells {
		go func() {
			if place, err := c.admit(ctx, estimateOf(matrix.Cell{}, backend)); err == nil {
				admitted <- place
			}
		}()
	}
	synctest.Wait()
	return admitted
}

func fiveNodes(int64) int { return 5 }

func TestHowManyCellsRunAtOnce(t *testing.T) {
	for name, test := range map[string]struct {
		memory          byteCount
		cores, parallel int
		backend         e2e.Backend
		want            int
	}{
		"the stock matrix on two cores":    {memory: 16000 * mebibyte, cores: 2, backend: e2e.Process, want: 15},
		"little memory":                    {memory: 2100 * mebibyte, cores: 8, backend: e2e.Process, want: 4},
		"less memory than one cell needs":  {memory: 0, cores: 8, backend: e2e.Process, want: 1},
		"kind takes a core":                {memory: 16000 * mebibyte, cores: 2, backend: e2e.Kind, want: 2},
		"kind takes more memory":           {memory: 4500 * mebibyte, cores: 8, backend: e2e.Kind, want: 3},
		"the engine has less room":         {memory: 64000 * mebibyte, cores: 16, backend: e2e.Kind, want: 5},
		"--parallel lowers the number":     {memory: 16000 * mebibyte, cores: 8, parallel: 3, backend: e2e.Process, want: 3},
		"--parallel overrides our guesses": {memory: 100 * mebibyte, cores: 1, parallel: 7, backend: e2e.Kind, want: 7},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				admitted := queue(t.Context(), newCapacity(test.memory, test.cores, test.parallel, fiveNodes), test.backend, 15)
				running := 0
				for ; len(admitted) > 0; synctest.Wait() {
					(<-admitted).started()
					running++
				}
				gomega.NewWithT(t).Expect(running).To(gomega.Equal(test.want))
			})
		})
	}
}

func TestOnlyOneMoreCellThanCoresStartsAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := gomega.NewWithT(t)
		admitted := queue(t.Context(), newCapacity(16000*mebibyte, 2, 0, fiveNodes), e2e.Process, 15)
		g.Expect(admitted).To(gomega.HaveLen(3))

		first := <-admitted
		first.started()
		first.leave()
		synctest.Wait()
		g.Expect(admitted).To(gomega.HaveLen(3), "one start that ends lets one more begin")

		time.Sleep(estimateOf(matrix.Cell{}, e2e.Process).start + time.Second)
		g.Expect(admitted).To(gomega.HaveLen(6), "three starts that hang do not hold up the rest")
	})
}

func TestACellUnderHeavyLoadHasTheMachineToItself(t *testing.T) {
	g, c := gomega.NewWithT(t), newCapacity(64000*mebibyte, 8, 0, fiveNodes)
	share := func(suite string) int64 {
		return c.share(estimateOf(matrix.Cell{Suites: []string{suite}}, e2e.Process))
	}
	g.Expect(share("all")).To(gomega.BeEquivalentTo(wholeMachine))
	g.Expect(share("upgrade")).To(gomega.And(gomega.BeNumerically(">", share("wildcard")), gomega.BeNumerically("<", share("all"))))
}
