package main

import (
	"errors"
	"net"
	"net/netip"
	"strconv"
	"strings"
)

// listenAddress is the value of --listen. An empty host means every interface.
type listenAddress struct {
	host string
	port int
}

func parseListenAddress(s string) (listenAddress, error) {
	host, digits, splitErr := net.SplitHostPort(s)
	port, portErr := strconv.ParseUint(digits, 10, 16)
	if splitErr != nil || portErr != nil || strings.ContainsAny(host, "@/ ") {
		return listenAddress{}, errors.New("--listen: must be a host and a port, such as 127.0.0.1:8080")
	}
	return listenAddress{host: host, port: int(port)}, nil
}

func (a listenAddress) String() string { return net.JoinHostPort(a.host, strconv.Itoa(a.port)) }

// local is where a client on this machine finds the server.
func (a listenAddress) local() listenAddress {
	if ip, err := netip.ParseAddr(a.host); a.host == "" || err == nil && ip.IsUnspecified() {
		a.host = "127.0.0.1"
	}
	return a
}

func (a listenAddress) url(https bool) string {
	if a.host == "" {
		a.host = "0.0.0.0"
	}
	if https {
		return "https://" + a.String()
	}
	return "http://" + a.String()
}
