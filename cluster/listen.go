package cluster

import (
	"math/rand/v2"
	"net"
	"strconv"
)

// ListenLasting listens on a free port that is likely to be free again after a restart: one
// below those that systems give to outgoing connections, and above the well-known ones.
func ListenLasting(host string) (listener net.Listener, err error) {
	const first, count, attempts = 20_000, 10_000, 100
	for range attempts {
		if listener, err = net.Listen("tcp", net.JoinHostPort(host, strconv.Itoa(first+rand.IntN(count)))); err == nil {
			break
		}
	}
	return listener, err
}
