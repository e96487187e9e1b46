package worker

import (
	"io"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

func TestABoundedLogKeepsBothEndsHoweverItIsWritten(t *testing.T) {
	for output, want := range map[string]string{
		"abc":        "abc",
		"abcdefgh":   "abcdefgh",
		"abcd--wxyz": "abcd …\n[0.0 MiB left out]\n… wxyz",
	} {
		for size := 1; size <= len(output); size++ {
			var kept strings.Builder
			log := &boundedLog{to: &kept, keep: 4}
			for chunk := range slices.Chunk([]byte(output), size) {
				NewWithT(t).Expect(log.Write(chunk)).To(Equal(len(chunk)))
			}
			log.close()
			NewWithT(t).Expect(kept.String()).To(Equal(want), "in writes of %d bytes", size)
		}
	}
}

func TestABoundedLogThatCannotBeWrittenDoesNotFailItsWriter(t *testing.T) {
	_, closed := io.Pipe()
	_ = closed.Close()
	log := &boundedLog{to: closed, keep: 4}
	NewWithT(t).Expect(log.Write([]byte("output"))).To(Equal(len("output")))
}
