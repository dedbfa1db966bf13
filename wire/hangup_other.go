//go:build !linux

package wire

import "net"

// hungUp cannot tell here, so a client that has gone is noticed at the next write.
func hungUp(net.Conn) bool { return false }
