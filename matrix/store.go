package matrix

import (
	"errors"
	"fmt"
	"slices"
)

// The stores, by their keys in the matrix file.
const (
	etcdStore = "etcd"
	kineStore = "kine"
)

// ParseKine reads kine versions parted by commas or spaces, such as "0.17.6".
func ParseKine(list string) ([]Version, error) { return kineAxis().parseList(list) }

// kineAxis begins where kine learnt to claim a version of etcd.
func kineAxis() axis { return axis{"kine", Version{minor: 13}, "0.17, v0.17, 0.17.x or 0.17.6"} }

// store gives the name and the version of the cell's store.
func (c Cell) store() (string, Version) {
	if !c.Kine.IsZero() {
		return kineStore, c.Kine
	}
	return etcdStore, c.Etcd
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
