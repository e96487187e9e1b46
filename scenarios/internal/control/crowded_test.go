package control_test

import (
	"context"
	"runtime"
	"sync"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/watchmatrix/watchmatrix/scenarios/internal/control"
)

func TestAMachineIsCrowdedWhileManyComputeOnOneCore(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	ctx, stop := context.WithCancel(t.Context())
	var crowd sync.WaitGroup
	for range 40 {
		crowd.Go(func() {
			for ctx.Err() == nil {
				continue
			}
		})
	}
	crowded := control.Crowded()
	stop()
	crowd.Wait()
	NewWithT(t).Expect(crowded).To(BeTrue())
}
