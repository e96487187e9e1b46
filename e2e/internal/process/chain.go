package process

import (
	"context"
	"slices"

	"k8s.io/client-go/rest"

	"github.com/watchmatrix/watchmatrix/e2e/internal/child"
	"github.com/watchmatrix/watchmatrix/e2e/internal/cluster"
	"github.com/watchmatrix/watchmatrix/matrix"
	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios"
)

// part is a running link of the way that an event travels, from the store to the client.
type part interface {
	// address is what the part above is started on. It stays the same if the part's program is replaced.
	address() address
	// component says what the part is. The versions of etcd and the API server are left to be read from them.
	component() report.Component
	// stop ends the part at once, whatever clients it has.
	stop()
}

// equipper is a part that has more to offer to scenarios than its address.
type equipper interface {
	equip(*scenarios.Target)
}

// address is where a part serves.
type address struct {
	// ports has one for each member of a store.
	ports []child.Port
	// config is an administrator's way in. Parts below the API server have none.
	config *rest.Config
	// versionChecks counts how often the store was asked for its version, if it tells that.
	versionChecks func(context.Context) (int, error)
}

func (a address) checksSoFar(ctx context.Context) (int, error) {
	if a.versionChecks == nil {
		return 0, nil
	}
	return a.versionChecks(ctx)
}

// movedTo is the address of a part that passes a store's requests on.
func (a address) movedTo(ports ...child.Port) address {
	a.ports = ports
	return a
}

// link is a sort of part.
type link struct {
	wanted func(matrix.Cell) bool
	// prepare gets the part's programs, if it has any of its own.
	prepare func(context.Context, cluster.Spec) error
	// start returns once the part serves. The lowest part is given the zero address.
	start func(ctx context.Context, site *site, below address) (part, error)
}

// links lists every sort of part, the lowest first.
func links() []link {
	return []link{
		etcdLink(),
		kineLink(),
		etcdProxyLink(),
		apiServerLink(),
		kcpLink(),
		frontLink(),
		faultProxyLink(),
		clientLink(),
	}
}

func linksOf(cell matrix.Cell) []link {
	return slices.DeleteFunc(links(), func(l link) bool { return !l.wanted(cell) })
}

// chain is running parts, each on the one before it.
type chain []part

// grow starts a part for each link. After an error, the chain holds those that run.
func (c *chain) grow(ctx context.Context, site *site, links ...link) error {
	for _, l := range links {
		started, err := l.start(ctx, site, c.top())
		if err != nil {
			return err
		}
		*c = append(*c, started)
	}
	return nil
}

func (c chain) top() address {
	if len(c) == 0 {
		return address{}
	}
	return c[len(c)-1].address()
}

// target goes through the top part. What a part offers takes the place of what those below it do.
func (c chain) target() scenarios.Target {
	target := scenarios.Target{Config: c.top().config}
	for _, p := range c {
		if e, ok := p.(equipper); ok {
			e.equip(&target)
		}
	}
	return target
}

func (c chain) stop() {
	for _, p := range slices.Backward(c) {
		p.stop()
	}
}

// partOf is the chain's lowest part of that type, or nil.
func partOf[P part](c chain) (found P) {
	for _, p := range c {
		if found, ok := p.(P); ok {
			return found
		}
	}
	return found
}
