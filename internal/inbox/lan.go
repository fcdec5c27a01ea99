package inbox

import (
	"context"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"sync"
	"time"

	"messrelay/internal/sleep"
	"messrelay/mess"
)

// lanCheck is how soon a listener closes once nobody can use it.
const lanCheck = time.Minute

// lanServers are the listeners for phones, which serve the inbox and nothing else.
type lanServers struct {
	mu sync.Mutex
	// open is by address, and nil once Run has ended.
	open map[string]*http.Server
}

// Run listens on the LAN for as long as a link or a session there is live, those
// from before a restart included. It returns when ctx ends.
func (in *Inbox) Run(ctx context.Context) {
	defer in.closeLAN()
	for {
		if err := in.updateLAN(ctx); err != nil && ctx.Err() == nil {
			in.opts.Log.Warn("could not read the inbox's sign-ins", "error", err)
		}
		if sleep.On(ctx, in.opts.Clock, lanCheck) != nil {
			return
		}
	}
}

// OnLAN reports whether the inbox listens for phones. The daemon must then stay, as a phone cannot start it.
func (in *Inbox) OnLAN() bool {
	in.lan.mu.Lock()
	defer in.lan.mu.Unlock()
	return len(in.lan.open) > 0
}

func (in *Inbox) updateLAN(ctx context.Context) error {
	in.lan.mu.Lock()
	defer in.lan.mu.Unlock()
	wanted, err := in.opts.Auth.Listeners(ctx)
	if err != nil {
		return err
	}
	for address, server := range in.lan.open {
		if !wanted[address] {
			_ = server.Close()
			delete(in.lan.open, address)
			in.opts.Log.Info("the inbox has left the LAN", "address", address)
		}
	}
	for address := range wanted {
		if in.lan.open[address] != nil {
			continue
		}
		// A laptop may be on another network for now.
		if _, err := in.listen(address); err != nil {
			in.opts.Log.Debug("the inbox cannot return to the LAN yet", "error", err)
		}
	}
	return nil
}

func (in *Inbox) closeLAN() {
	in.lan.mu.Lock()
	defer in.lan.mu.Unlock()
	for _, server := range in.lan.open {
		_ = server.Close()
	}
	in.lan.open = nil
}

// withLAN calls issue with a listener's address, and keeps that open meanwhile.
func (in *Inbox) withLAN(asked string, issue func(address string) error) error {
	ip, err := in.lanIP(asked)
	if err != nil {
		return err
	}
	in.lan.mu.Lock()
	defer in.lan.mu.Unlock()
	if in.lan.open == nil {
		return mess.Refuse(mess.Unavailable, "the daemon is stopping: try again in a moment")
	}
	for address := range in.lan.open {
		if host, _, _ := net.SplitHostPort(address); host == ip.String() {
			return issue(address)
		}
	}
	// The daemon's own port is the one that a firewall rule is likely to name.
	local, err := url.Parse(in.opts.LocalURL)
	if err != nil {
		return err
	}
	address, err := in.listen(net.JoinHostPort(ip.String(), local.Port()))
	if err != nil {
		address, err = in.listen(net.JoinHostPort(ip.String(), "0"))
	}
	if err != nil {
		return mess.Refuse(mess.Invalid, "%v: give one of this machine's addresses with --lan-address", err)
	}
	return issue(address)
}

func (in *Inbox) lanIP(asked string) (netip.Addr, error) {
	if asked == "" {
		return in.opts.LANAddress()
	}
	ip, err := netip.ParseAddr(asked)
	if err != nil || !ip.IsPrivate() && !ip.IsLoopback() && !sharedSpace.Contains(ip) {
		return ip, mess.Refuse(mess.Invalid, "%q is not a private IP address: give one like 192.168.1.20, or use public_url with HTTPS", asked)
	}
	return ip, nil
}

// listen needs the lock. It returns the address with the port that it got.
func (in *Inbox) listen(address string) (string, error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return "", err
	}
	address = listener.Addr().String()
	server := in.opts.NewServer(site{in, address}.handler())
	in.lan.open[address] = server
	go func() { _ = server.Serve(listener) }()
	in.opts.Log.Info("the inbox is on the LAN", "address", address)
	return address, nil
}
