package inbox

import (
	"context"
	"strings"
	"time"

	"messrelay/internal/api"
	"messrelay/internal/secret"
	"messrelay/mess"
	"messrelay/relay"
)

const (
	linkLife = time.Hour
	// linkIDLength is how much of a link's hash stands in its path, so that its
	// page can say whom it signs in, or that it is spent, without the secret.
	linkIDLength = 10
)

// sessionDays is shorter where the cookie crosses the network unencrypted.
func sessionDays(door string) int {
	if door != "" {
		return 7
	}
	return 30
}

// Link is an api.LinkMaker. The secret is the link's fragment, which a browser
// sends to no server, so no log or referrer holds it.
func (in *Inbox) Link(ctx context.Context, caller relay.Caller, wanted api.SignIn) (api.SignInLink, error) {
	p := pass{
		Tenant: caller.Tenant, Actor: caller.Actor, Token: caller.Token, Approves: wanted.Approves,
		Expires: in.opts.Clock.Now().Add(linkLife).UTC().Truncate(time.Second),
	}
	var target string
	if wanted.Ref != "" {
		view, err := in.opts.As(caller).Get(ctx, relay.Lookup{Ref: wanted.Ref})
		if err != nil {
			return api.SignInLink{}, err
		}
		target = "/" + segment(string(view.Thread.Ref))
	}
	var token secret.Text
	issue := func(door string) (err error) {
		p.Door = door
		token, err = in.passes.issue(ctx, linkPass, p, "")
		return err
	}

	base, reach, public := in.opts.LocalURL, api.ReachLocal, in.publicURL()
	var err error
	switch {
	case wanted.LAN:
		err = in.withLAN(wanted.LANAddress, issue)
		base, reach = "http://"+p.Door, api.ReachLAN
	case public == nil:
		err = issue("")
	case strings.Trim(public.Path, "/") != "":
		err = mess.Refuse(mess.Invalid, "the inbox needs a host of its own, and public_url has the path %s: remove that path", public.Path)
	default:
		err = issue("")
		base, reach = public.Scheme+"://"+public.Host, api.ReachPublic
	}
	if err != nil {
		return api.SignInLink{}, err
	}
	return api.SignInLink{
		URL:     base + "/signin/" + digest(token.Reveal())[:linkIDLength] + target + "#" + token.Reveal(),
		Expires: p.Expires, Reach: reach, As: p.Actor, Days: sessionDays(p.Door),
	}, nil
}
