package matrix

import (
	"errors"
	"fmt"
	"slices"
)

func validateAll(cells []Cell) error {
	for _, cell := range cells {
		if err := cell.validate(); err != nil {
			return fmt.Errorf("%s: %w", cell.ID(), err)
		}
	}
	return nil
}

// validate refuses what the cell would otherwise have to ignore.
func (c Cell) validate() error {
	if err := c.CheckStore(); err != nil {
		return err
	}
	to := c.Upgrade.To
	switch {
	case c.Binaries.APIServer != "" && c.Kubernetes.IsZero():
		return errors.New("a kcp cell has no use for binaries.apiserver: set binaries.kcp")
	case c.Front.Run != "" && c.Kubernetes.IsZero():
		return errors.New(`a kcp cell cannot have a reverse proxy: set "front: false" for it`)
	case c.Front.Run != "" && c.Client != nil:
		return errors.New(`a client is tested behind the fault proxy, and would be blamed for what a reverse proxy does: set "front: false" for it`)
	case !c.APIService.IsZero() && (c.Kubernetes.IsZero() || c.Client != nil):
		return errors.New(`a kcp cell, or one with a client, cannot have an aggregated API server: set "apiService: false" for it`)
	case c.Binaries.KCP != "" && c.KCP.IsZero():
		return errors.New("a Kubernetes cell has no use for binaries.kcp: set binaries.apiserver")
	case !to.IsZero() && !to.Accepts(c.Etcd) && to.Compare(c.Etcd) < 0:
		return fmt.Errorf("upgrade.to is %s, which is older than the cell's etcd", to)
	}
	return errors.Join(c.checkVersionSkew(), c.checkUpgradePath())
}

// CheckStore refuses each setting that means nothing with the cell's store.
func (c Cell) CheckStore() error {
	var refusals []error
	store, _ := c.store()
	asked := c.Asked()
	for _, setting := range Settings() {
		if setting.store != "" && setting.store != store && slices.Contains(asked, setting.Key) {
			refusals = append(refusals, fmt.Errorf("a cell on %s has no use for %s (%s): set it only for the cells on %s", store, setting.What, setting.Key, setting.store))
		}
	}
	if c.EtcdAuth && c.EtcdProxy {
		refusals = append(refusals, errors.New("etcdAuth does not go with etcdProxy: etcd knows its user by a client certificate, which does not cross grpc-proxy"))
	}
	return errors.Join(refusals...)
}

// checkVersionSkew allows what Kubernetes' version skew policy does: API servers at most one minor apart.
func (c Cell) checkVersionSkew() error {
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
