package wire

import (
	"container/list"
	"net"
	"sync"
)

// maxLoggingIn bounds the memory and descriptors of clients that have proved nothing.
const maxLoggingIn = 1000

// lobby holds the connections that have not logged in. When it is full the oldest is
// closed, since refusing the newest would let silent ones lock everybody out.
type lobby struct {
	limit   int
	mu      sync.Mutex
	sockets list.List
}

// enter returns the function by which the socket leaves, which may be called again.
func (l *lobby) enter(socket net.Conn) (leave func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.sockets.Len() >= l.limit {
		l.sockets.Remove(l.sockets.Front()).(net.Conn).Close()
	}
	place := l.sockets.PushBack(socket)
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.sockets.Remove(place)
	}
}
