// Package loopback tells whether a host is this machine, which decides what may go without keys or
// TLS. It looks nothing up.
package loopback

import (
	"net/netip"
	"strings"
)

// Is trusts no name but localhost, since what another resolves to can change.
func Is(host string) bool {
	ip, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && ip.IsLoopback()
}
