package proxy

import (
	"io"
	"net"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
)

func TestASilentConnectionCarriesNothingAndEndsOnlyWithTheServer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, server := NewWithT(t), &Server{}
		client, accepted := net.Pipe()
		served := &connection{Conn: accepted, server: server}
		server.connections = map[*connection]bool{served: true}
		server.Silence()

		received := make(chan []byte, 2)
		for _, end := range []net.Conn{client, served} {
			go func() {
				data, _ := io.ReadAll(end)
				received <- data
			}()
		}
		g.Expect(client.Write([]byte("ping"))).To(Equal(4))
		g.Expect(served.Write([]byte("pong"))).To(Equal(4))
		g.Expect(served.Close()).To(Succeed())
		time.Sleep(time.Hour)
		g.Expect(received).To(BeEmpty())

		server.Down()
		g.Expect([][]byte{<-received, <-received}).To(HaveEach(BeEmpty()))
	})
}
