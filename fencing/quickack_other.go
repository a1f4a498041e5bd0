//go:build !linux

package fencing

import "net"

func ackAtOnce(conn net.Conn) net.Conn { return conn }
