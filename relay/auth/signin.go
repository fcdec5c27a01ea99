package auth

import (
	"context"
	"slices"
	"time"

	"messrelay/internal/secret"
	"messrelay/mess"
	"messrelay/store"
)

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
	// Console asks for an admin's link, which leads to the console.
	Console bool `json:"console,omitempty"`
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

// The keys of passes in the store: a kind, then the Digest of the secret.
const (
	anyPass     = "inbox/"
	linkPass    = anyPass + "link/"
	sessionPass = anyPass + "session/"
)

// The refusals of a browser.
var (
	ErrSignedOut = mess.Refuse(mess.Unauthenticated, "You are signed out.")
	ErrStaleLink = mess.Refuse(mess.Unauthenticated, "That link has been used, or has expired.")
)

// Pass is what the secret of a sign-in link or of a browser's session opens.
type Pass struct {
	Tenant  store.Tenant `json:"-"`
	Actor   mess.Actor   `json:"actor"`
	Expires time.Time    `json:"expires"`
	// Listener is the LAN address of the one listener that takes it, or empty for the daemon's own.
	Listener string `json:"door,omitempty"`
	// Token is the ID of the issued token that made the link, with which it ends.
	Token    string `json:"token,omitempty"`
	Approves bool   `json:"approves,omitempty"`
	// Admin opens the console.
	Admin bool `json:"admin,omitempty"`
	// HostOnly is set on a session that an HTTPS public_url takes only in a cookie which no other host can set.
	HostOnly bool `json:"host_only,omitempty"`
	// Member is zero unless a chat account signed the browser in. Token then stands for it.
	Member Member `json:"member,omitzero"`
	// Device is zero unless the browser takes notifications.
	Device Device `json:"device,omitzero"`

	key      string
	standing *Standing
}

// Principal is who a browser with the pass is when it reads and answers requests.
func (p Pass) Principal() Principal {
	return Principal{
		Tenant: p.Tenant, Actor: p.Actor, Role: mess.ExecutorRole, Door: WebDoor, Token: p.Token,
		Approves: p.Approves || p.Admin, Member: p.Member, standing: p.standing,
	}
}

// Managing is who it is in the console, and when it grants an app.
func (p Pass) Managing() Principal {
	principal := p.Principal()
	if p.Admin {
		principal.Role = mess.AdminRole
	}
	return principal
}

// linkIDLength is how much of a link's hash its ID has.
const linkIDLength = 10

// IssueLink stores a link's pass, and returns its secret.
func (s *Service) IssueLink(ctx context.Context, p Pass) (secret.Text, error) {
	if p.Listener != "" {
		s.onLAN.add(p.Tenant)
	}
	return s.issuePass(ctx, linkPass, p)
}

// LinkID stands in a link's path, so that its page can say whom it signs in, or that it
// is spent, without the secret.
func LinkID(link secret.Text) string {
	random, tenant := splitPass(link.Reveal())
	return joinPass(Digest(random)[:linkIDLength], tenant)
}

// PeekLink returns the link that has an ID, for its page.
func (s *Service) PeekLink(ctx context.Context, id, listener string) (Pass, error) {
	hash, tenant := splitPass(id)
	if len(hash) != linkIDLength {
		return Pass{}, ErrStaleLink
	}
	return s.findPass(ctx, tenant, linkPass+hash, listener, ErrStaleLink)
}

// FindLink returns the link that has a secret.
func (s *Service) FindLink(ctx context.Context, link secret.Text, listener string) (Pass, error) {
	random, tenant := splitPass(link.Reveal())
	return s.findPass(ctx, tenant, linkPass+Digest(random), listener, ErrStaleLink)
}

// StartSession returns the cookie of a new session, for a pass from Enrol, or for one from
// FindLink, which it spends.
func (s *Service) StartSession(ctx context.Context, p Pass, life time.Duration) (cookie secret.Text, err error) {
	p.Expires = s.Clock.Now().Add(life)
	if p.key == "" {
		return s.issuePass(ctx, sessionPass, p)
	}
	return s.issuePass(ctx, sessionPass, p, p.key)
}

// Browser returns the session that a cookie opens at a listener.
func (s *Service) Browser(ctx context.Context, cookie secret.Text, listener string) (Pass, error) {
	random, tenant := splitPass(cookie.Reveal())
	session, err := s.findPass(ctx, tenant, sessionPass+Digest(random), listener, ErrSignedOut)
	if err != nil {
		return Pass{}, err
	}
	return s.asNow(ctx, session)
}

// SignOut ends a session or, everywhere, all of its person's sessions and links.
func (s *Service) SignOut(ctx context.Context, session Pass, everywhere bool) error {
	gone := []Pass{session}
	if everywhere {
		all, _, err := s.passes(ctx, session.Tenant, anyPass)
		if err != nil {
			return err
		}
		gone = slices.DeleteFunc(all, func(p Pass) bool { return p.Actor.ID != session.Actor.ID && !p.Member.is(session.Member) })
	}
	_, err := s.Store.Commit(ctx, session.Tenant, removal(gone).Write())
	return err
}
