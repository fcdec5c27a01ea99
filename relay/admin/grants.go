package admin

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"messrelay/mess"
	"messrelay/relay/auth"
	"messrelay/relay/mail"
	"messrelay/store"
)

// AppOffer is what a grant would be.
type AppOffer struct {
	// Title is what people call the tenant, and Agent a name that the caller may give the app.
	Title, Agent  string
	SharesThreads bool
}

// OfferGrant suggests a name that is nobody else's. Someone who connects an app again is
// offered the same one, and so finds its threads.
func (s Service) OfferGrant(ctx context.Context, app auth.App) (AppOffer, error) {
	tokens, err := s.mayGrant(ctx)
	if err != nil {
		return AppOffer{}, err
	}
	shares := s.Config.ShareThreads && (s.Caller.Member.User == "" || s.Caller.Can(auth.Administer))
	offer, base := AppOffer{Title: s.title(), SharesThreads: shares}, cmp.Or(slug(app.Name), "app")
	for _, offer.Agent = range []string{base, base + "-" + cmp.Or(slug(s.Caller.Actor.String()), "2"), base + "-" + slug(rand.Text()[:6])} {
		err = cmp.Or(s.Auth.CheckNewNames(ctx, s.Caller, mess.AgentRole, offer.Agent), s.checkUnused(ctx, offer.Agent, tokens))
		if mess.CodeOf(err) != mess.Invalid {
			break
		}
	}
	return offer, err
}

func (s Service) title() string {
	if r, _ := s.Directory.Get(string(s.Name)); r.Title != "" {
		return fmt.Sprintf("%s (%s)", r.Title, s.Name)
	}
	return string(s.Name)
}

func slug(text string) string {
	words := strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	return strings.TrimSuffix(fmt.Sprintf("%.30s", strings.Join(words, "-")), "-")
}

// GrantApp makes an app an agent of the tenant. The Secret is its code.
func (s Service) GrantApp(ctx context.Context, c auth.Consent) (auth.Issued, error) {
	// The claim changes with each grant of a name, so of two at once, the second finds out.
	claim := "granted/" + strings.ToLower(c.Name) + "/"
	issued, state, err := s.Auth.MintGrant(ctx, s.Caller, c)
	if err != nil {
		return auth.Issued{}, err
	}
	before, err := s.Store.State(ctx, s.Name, claim)
	if err != nil {
		return auth.Issued{}, err
	}
	tokens, err := s.mayGrant(ctx)
	if err == nil && !s.Caller.Can(auth.Administer) {
		err = s.checkUnused(ctx, c.Name, tokens)
	}
	if err != nil {
		return auth.Issued{}, err
	}
	state[claim] = []byte(s.Caller.Actor.ID)
	w := store.Write{StateKeys: []string{claim}, Decide: func(now store.Snapshot) (store.Change, error) {
		if by := now.State[claim]; !slices.Equal(by, before[claim]) && string(by) != s.Caller.Actor.ID {
			return store.Change{}, errNameTaken
		}
		return store.Change{State: state}, nil
	}}
	if _, err := s.Store.Commit(ctx, s.Name, s.Journalled("token.grant", w, issued.ID, issued.Name)); err != nil {
		return auth.Issued{}, err
	}
	return issued, s.tokensChanged(ctx)
}

// GiveUpGrant revokes the caller's own token.
func (s Service) GiveUpGrant(ctx context.Context, _ struct{}) (Tokens, error) {
	return s.RevokeTokens(ctx, Revocation{IDOrName: s.Caller.Token})
}

// mayGrant returns the tenant's tokens, unless the caller may not add a grant to them.
func (s Service) mayGrant(ctx context.Context) ([]auth.Token, error) {
	if !s.Caller.Can(auth.Administer) && !s.Config.MembersGrantApps {
		return nil, mess.Refuse(mess.Forbidden, "Only an admin can connect an app to %s. Ask one to, or to let members do it. "+
			"If you run this relay, sign in with `mess-relay open --console`.", s.title())
	}
	return s.Auth.Tokens(ctx, s.Name)
}

// granted reports whether a token is the caller's grant. Linking a chat account changes
// its holder's ID, but not the token of their sign-in.
func (s Service) granted(t auth.Token) bool {
	return t.App != nil && (t.App.GrantedBy.ID == s.Caller.Actor.ID || s.Caller.Member.User != "" && t.MadeBy == s.Caller.Token)
}

var errNameTaken = mess.Refuse(mess.Invalid, "another agent has it, or has had it; choose another")

// checkUnused refuses the name of an agent that is not the caller's, since a name owns its
// threads and its mail. Agents on the daemon's machine have no token, and are known by those.
func (s Service) checkUnused(ctx context.Context, name string, tokens []auth.Token) error {
	namesakes := slices.DeleteFunc(slices.Clone(tokens), func(t auth.Token) bool { return !mess.SameName(t.Name, name) })
	switch {
	case slices.ContainsFunc(namesakes, func(t auth.Token) bool { return !s.granted(t) }):
		return errNameTaken
	case slices.ContainsFunc(namesakes, func(t auth.Token) bool { return t.Name == name }):
		return nil
	}
	threads, _, err := s.Store.List(ctx, s.Name, store.Query{Kind: store.AnyKind, Requestor: name, Limit: 1})
	if err != nil {
		return err
	}
	hasMail, err := mail.IsRegistered(ctx, s.Planner, name)
	if len(threads) > 0 || hasMail {
		return errNameTaken
	}
	return err
}
