package cluster

import (
	"slices"

	"github.com/watchmatrix/watchmatrix/matrix"
)

// EtcdMembers gives the members of a cell's etcd: at least one, each with its version.
func EtcdMembers(cell matrix.Cell) []matrix.EtcdMember {
	members := slices.Clone(cell.EtcdMembers)
	if len(members) == 0 {
		members = make([]matrix.EtcdMember, 1)
	}
	for i := range members {
		if members[i].Version.IsZero() {
			members[i].Version = cell.Etcd
		}
	}
	return members
}
