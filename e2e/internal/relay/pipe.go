package relay

import (
	"bytes"
	"context"
	"io"
	"time"
)

const (
	chunkSize = 32 << 10
	// queueLength stands for a network's buffers. Beyond it, the sender has to wait.
	queueLength = 1024
)

type chunk struct {
	data    []byte
	arrived time.Time
	gates   []*Gate
}

func (c chunk) count(sign int) {
	for _, gate := range c.gates {
		gate.enqueue(sign * len(c.data))
	}
}

// pipe copies until either side ends, in order. gatesFor sees each chunk as it arrives, and gives the gates that it must pass.
// The caller must then close the source.
func pipe(ctx context.Context, to io.Writer, from io.Reader, gatesFor func([]byte) []*Gate) {
	queue := make(chan chunk, queueLength)
	go func() {
		defer close(queue)
		buffer := make([]byte, chunkSize)
		for {
			n, err := from.Read(buffer)
			if n > 0 {
				c := chunk{bytes.Clone(buffer[:n]), time.Now(), gatesFor(buffer[:n])}
				c.count(+1)
				queue <- c
			}
			if err != nil {
				return
			}
		}
	}()
	for c := range queue {
		passed := c.pass(ctx, to)
		if c.count(-1); !passed {
			break
		}
	}
	go func() {
		for dropped := range queue {
			dropped.count(-1)
		}
	}()
}

func (c chunk) pass(ctx context.Context, to io.Writer) bool {
	for _, gate := range c.gates {
		if !gate.awaitTurn(ctx, c.arrived) {
			return false
		}
	}
	_, err := to.Write(c.data)
	return err == nil
}
