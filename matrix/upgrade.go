package matrix

import (
	"errors"
	"fmt"
)

// checkKubernetesStep allows what Kubernetes' version skew policy does: API servers at most one minor apart.
func (c Cell) checkKubernetesStep() error {
	from, to := c.Kubernetes, c.Upgrade.Kubernetes
	switch {
	case to.IsZero():
	case from.IsZero():
		return errors.New("a kcp cell has no use for upgrade.kubernetes")
	case to.minor == from.minor+1:
	case to.minor == from.minor && from.hasPatch && to.Compare(from) > 0:
	default:
		next := Version{major: from.major, minor: from.minor + 1}
		return fmt.Errorf("upgrade.kubernetes is %s, but an API server goes from %s to the next minor, %s, or from a named patch to a later one", to, from, next)
	}
	return nil
}
