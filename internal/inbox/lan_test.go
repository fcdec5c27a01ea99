package inbox

import (
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"testing"
	"time"

	"messrelay/relay/auth"
)

// phone signs in on the LAN.
func (s *rig) phone() *person {
	s.t.Helper()
	probe, err := net.Listen("tcp", lanIP+":0")
	if err != nil {
		s.t.Skipf("this test needs the loopback address %s: %v", lanIP, err)
	}
	probe.Close()
	link, err := url.Parse(s.link("home", "ana", auth.SignIn{LAN: true}))
	s.must(err)
	if link.Hostname() != lanIP {
		s.t.Fatalf("the link is %s", link)
	}
	p := s.stranger()
	p.base = "http://" + link.Host
	p.use(link.String()).is(http.StatusOK)
	return p
}

// awaitLAN lets minutes pass until the inbox is on the LAN, or off it.
func (s *rig) awaitLAN(on bool) {
	s.t.Helper()
	for deadline := time.Now().Add(time.Minute); s.inbox.Load().OnLAN() != on; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.t.Fatalf("OnLAN is still %v", !on)
		}
		s.clock.Advance(lanCheck)
	}
}

func TestASignInWorksAtOneDoor(t *testing.T) {
	s := newRig(t)
	phone, laptop := s.phone(), s.signedIn("ana")
	phone.get(s.ask("intent: Feed the cat")).press("Claim").has("Claimed by ana")
	phone.get("/", "Host", "localhost").is(http.StatusMisdirectedRequest)

	elsewhere := s.stranger()
	elsewhere.get("/", "Cookie", phone.cookies()[0].String()).is(http.StatusUnauthorized)
	elsewhere.use(s.link("home", "ana", auth.SignIn{LAN: true})).is(http.StatusUnauthorized)
	elsewhere.base = phone.base
	elsewhere.get("/", "Cookie", laptop.cookies()[0].String()).is(http.StatusUnauthorized).has("mess-relay open --lan")
	elsewhere.use(s.link("home", "ana", auth.SignIn{})).is(http.StatusUnauthorized)
}

func TestTheLANStaysOpenWhileAPhoneIsSignedIn(t *testing.T) {
	for name, end := range map[string]func(*person){
		"sign out": func(p *person) { p.post("/signout", url.Values{"token": {p.get("/").token()}}) },
		"expiry":   func(p *person) { p.clock.Advance(24 * time.Hour) },
	} {
		t.Run(name, func(t *testing.T) {
			s := newRig(t)
			phone := s.phone()
			s.clock.Advance(6 * 24 * time.Hour)
			s.stop()
			s.start()
			s.awaitLAN(true)
			phone.get("/").is(http.StatusOK)

			end(phone)
			s.awaitLAN(false)
			if resp, err := phone.client.Get(phone.base); err == nil {
				resp.Body.Close()
				t.Error("the listener is still open")
			}
		})
	}
}

func TestOnlyPrivateAddressesMayBeAskedFor(t *testing.T) {
	for address, allowed := range map[string]bool{"192.168.1.20": true, "100.101.2.3": true, "0.0.0.0": false, "::": false, "203.0.113.7": false} {
		if _, err := new(Inbox).lanIP(address); (err == nil) != allowed {
			t.Errorf("%s gave %v", address, err)
		}
	}
}

func TestTheLikeliestAddressIsPicked(t *testing.T) {
	on := func(name, ip string, flags net.Flags) network { return network{name, flags, netip.MustParseAddr(ip)} }
	useless := func() []network {
		return []network{
			on("lo", "127.0.0.1", net.FlagRunning), on("docker0", "172.17.0.1", net.FlagRunning), on("vEthernet (WSL)", "192.168.80.1", net.FlagRunning),
			on("tun0", "10.8.0.2", net.FlagRunning|net.FlagPointToPoint), on("eth1", "192.168.9.9", 0), on("eth2", "203.0.113.7", net.FlagRunning),
		}
	}
	office, home := on("eth0", "10.0.0.5", net.FlagRunning), on("wlan0", "192.168.1.20", net.FlagRunning)
	for want, networks := range map[netip.Addr][]network{
		{}: useless(), office.ip: append(useless(), office), home.ip: append(useless(), office, home),
	} {
		if got, err := likeliest(networks); got != want || (err == nil) != want.IsValid() {
			t.Errorf("got %v and %v, want %v", got, err, want)
		}
	}
}
