package etcdcheck

import (
	"context"
	"net"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/grpc"
)

func TestAClientKeepsTryingAMemberThatIsDownForLong(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := NewWithT(t)
		var attempts atomic.Int32
		refuse := grpc.WithContextDialer(func(context.Context, string) (net.Conn, error) {
			attempts.Add(1)
			return nil, syscall.ECONNREFUSED
		})
		client, err := Dial(clientv3.Config{DialOptions: []grpc.DialOption{refuse}}, "http://127.0.0.1:2379")
		g.Expect(err).NotTo(HaveOccurred())
		defer client.Close()
		client.ActiveConnection().Connect()

		time.Sleep(3 * time.Minute)
		for range 10 {
			attempts.Store(0)
			time.Sleep(2 * time.Second)
			g.Expect(attempts.Load()).To(BeNumerically(">", 0))
		}
	})
}
