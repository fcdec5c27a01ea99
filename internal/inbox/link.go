package inbox

import (
	"context"
	"net/url"
	"strings"
	"time"

	"messrelay/internal/secret"
	"messrelay/mess"
	"messrelay/relay/auth"
	"messrelay/relay/ops"
	"messrelay/relay/requests"
)

const linkLife = time.Hour

// sessionDays is shorter where the cookie crosses the network unencrypted.
func sessionDays(lanAddress string) int {
	if lanAddress != "" {
		return 7
	}
	return 30
}

// Link is for auth.Service.MakeLink. The secret is the link's fragment, which a browser
// sends to no server, so no log or referrer holds it.
func (in *Inbox) Link(ctx context.Context, caller auth.Principal, wanted auth.SignIn) (auth.SignInLink, error) {
	p := auth.Pass{
		Tenant: caller.Tenant, Actor: caller.Actor, Token: caller.Token, Approves: wanted.Approves,
		Admin: wanted.Console && caller.Can(auth.Administer), Member: caller.Member,
		Expires: in.opts.Clock.Now().Add(linkLife).UTC().Truncate(time.Second),
	}
	var target string
	if wanted.Ref != "" {
		view, err := ops.Get.Call(ctx, in.opts.As(caller), requests.Lookup{Ref: wanted.Ref})
		if err != nil {
			return auth.SignInLink{}, err
		}
		target = "/" + url.PathEscape(string(view.Thread.Ref))
	}
	var token secret.Text
	issue := func(lanAddress string) (err error) {
		p.Listener = lanAddress
		token, err = in.opts.Auth.IssueLink(ctx, p)
		return err
	}

	base, reach, public := in.opts.LocalURL, auth.ReachLocal, in.publicURL()
	var err error
	switch {
	case wanted.LAN && wanted.Console:
		err = mess.Refuse(mess.Invalid, "the console is not served on the LAN, which is not encrypted: leave out --lan, or set public_url")
	case wanted.LAN:
		err = in.withLAN(wanted.LANAddress, issue)
		base, reach = "http://"+p.Listener, auth.ReachLAN
	case public == nil:
		err = issue("")
	case strings.Trim(public.Path, "/") != "":
		err = mess.Refuse(mess.Invalid, "the inbox needs a host of its own, and public_url has the path %s: remove that path", public.Path)
	default:
		err = issue("")
		base, reach = public.Scheme+"://"+public.Host, auth.ReachPublic
	}
	if err != nil {
		return auth.SignInLink{}, err
	}
	return auth.SignInLink{
		URL:     base + place{Tenant: in.tenantInLinks(p.Tenant)}.at("/signin/"+auth.LinkID(token)+target) + "#" + token.Reveal(),
		Expires: p.Expires, Reach: reach, As: p.Actor, Days: sessionDays(p.Listener),
	}, nil
}
