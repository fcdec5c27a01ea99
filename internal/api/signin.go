package api

import (
	"context"
	"time"

	"messrelay/mess"
	"messrelay/relay"
)

const signInLinks = "signin-links"

// SignIn asks for a link to the web inbox, for the caller's tenant and name.
type SignIn struct {
	// Ref, if set, is the request that the link leads to.
	Ref string `json:"ref,omitempty"`
	// LAN asks for a link on the private network, where the daemon then listens.
	LAN bool `json:"lan,omitempty"`
	// LANAddress, with LAN, picks one of the machine's IP addresses.
	LANAddress string `json:"lan_address,omitempty"`
	// Approves lets the browser see and judge the requests that are held for approval.
	Approves bool `json:"approves,omitempty"`
}

// SignInLink signs one browser in, once.
type SignInLink struct {
	// URL holds the secret: show it to the person, and keep it out of logs.
	URL     string    `json:"url"`
	Expires time.Time `json:"expires"`
	Reach   Reach     `json:"reach"`
	// As is who the browser will act as, and Days for how long.
	As   mess.Actor `json:"as"`
	Days int        `json:"days"`
}

// Reach says from where a link works.
type Reach string

// The reaches.
const (
	ReachLocal  Reach = "local"
	ReachLAN    Reach = "lan"
	ReachPublic Reach = "public"
)

// LinkMaker makes a link that signs a browser in as the caller.
type LinkMaker func(context.Context, relay.Caller, SignIn) (SignInLink, error)

// signIn is for admins alone: with a link, an agent could speak as a person.
func signIn(c call) error {
	var wanted SignIn
	if err := c.decode(&wanted); err != nil {
		return err
	}
	var link SignInLink
	err := c.session().Administer(c.Context(), "signin", func(ctx context.Context) (err error) {
		if wanted.LAN && c.caller.Token != "" {
			return mess.Refuse(mess.Forbidden, "only its own machine can open the daemon to a network: leave out --lan")
		}
		link, err = c.server.opts.Link(ctx, c.caller, wanted)
		return err
	})
	return c.answer(link, err)
}

// SignIn makes a link to the web inbox. The client's token must be the owner's.
func (c *Client) SignIn(ctx context.Context, wanted SignIn) (SignInLink, error) {
	return postJSON[SignInLink](ctx, c, c.path(signInLinks), "", wanted)
}
