package matrix

import (
	"fmt"
	"strconv"
	"strings"
)

// Shard is a share of a plan's cells, which runs apart from the others. The zero Shard is the whole plan.
type Shard struct {
	index, count int
}

// ParseShard reads "I/N": shard I of N, counted from 1.
func ParseShard(text string) (Shard, error) {
	before, after, _ := strings.Cut(text, "/")
	index, indexErr := strconv.Atoi(strings.TrimSpace(before))
	count, countErr := strconv.Atoi(strings.TrimSpace(after))
	if indexErr != nil || countErr != nil || index < 1 || index > count {
		return Shard{}, fmt.Errorf("%.80q is not a shard: write I/N with I from 1 to N, such as 2/4", text)
	}
	return Shard{index: index - 1, count: count}, nil
}

// Of gives the shard's cells. They are dealt in turn, so each is in one shard and sizes differ by at most one.
func (s Shard) Of(cells []Cell) []Cell {
	var own []Cell
	for i, cell := range cells {
		if s.count == 0 || i%s.count == s.index {
			own = append(own, cell)
		}
	}
	return own
}
