package outbound

import (
	"net/netip"
	"strings"
	"testing"
)

// This test judges addresses, and dials none.
func TestTheAddressRule(t *testing.T) {
	home := []netip.Prefix{netip.MustParsePrefix("192.168.1.0/24")}
	for want, addresses := range map[bool]string{
		true: "93.184.216.34 172.32.0.1 100.128.0.1 2606:2800:220:1::1 ::ffff:93.184.216.34 64:ff9b::5db8:d822 192.168.1.7 ::ffff:192.168.1.7",
		false: `127.0.0.1 127.9.9.9 0.0.0.0 0.1.2.3 10.0.0.1 172.16.0.1 172.31.255.255 192.168.2.7 169.254.1.1 100.64.0.1 192.0.0.8
			198.18.0.1 224.0.0.1 240.0.0.1 255.255.255.255 :: ::1 fe80::1%eth0 fd00::1 fec0::1 ff02::1 ::ffff:127.0.0.1 ::ffff:10.0.0.1
			::10.0.0.1 64:ff9b::a00:1 64:ff9b:1::1 2002:a00:1:: 2001::1`,
	} {
		for address := range strings.FieldsSeq(addresses) {
			if got := mayDial(netip.MustParseAddr(address), home); got != want {
				t.Errorf("%s: got %t", address, got)
			}
		}
	}
}
