package signup

import (
	"cmp"
	"context"
	"crypto/rand"
	"maps"
	"slices"
	"time"

	"messrelay/channels"
	"messrelay/mess"
	"messrelay/relay/auth"
	"messrelay/store"
)

// Purpose is why a browser goes to a platform. It is also the start of the paths.
type Purpose string

// The purposes.
const (
	Install Purpose = "install"
	Login   Purpose = "login"
)

// FlowLife is how long a browser may take at a platform.
const FlowLife = 15 * time.Minute

// Offer is what the pages say of a connection that has, or takes, sign-ups.
type Offer struct {
	Connection, Title           string
	SetupCommand, SignInCommand string
	Signup                      channels.Signup
	// InstallURL and LoginURL are ours. LoginURL is empty if the platform signs nobody in.
	InstallURL, LoginURL string
}

// Offers lists them by connection.
func (s *Service) Offers() (offers []Offer) {
	for _, name := range slices.Sorted(maps.Keys(s.Directory.Current().Connections)) {
		b := s.bot(name)
		if b.Installer == nil || s.Directory.Current().PublicURL == "" || !b.Signup.On() && len(s.Directory.Homes(name)) == 0 {
			continue
		}
		o := Offer{
			Connection: name, Title: b.driver.Title, SetupCommand: b.driver.SetupCommand, SignInCommand: b.driver.SignInCommand(),
			Signup: b.Signup, InstallURL: s.address(Install, name),
		}
		if _, able := b.platform.(channels.Authenticator); able {
			o.LoginURL = s.address(Login, name)
		}
		offers = append(offers, o)
	}
	return offers
}

func (s *Service) address(p Purpose, connection string) string {
	return s.Directory.Current().PublicURL + "/" + string(p) + "/" + connection
}

// Offered finds an Offer by its connection's name, or else by its platform's.
func (s *Service) Offered(p Purpose, name string) (Offer, error) {
	offers := slices.DeleteFunc(s.Offers(), func(o Offer) bool { return p == Login && o.LoginURL == "" })
	i := slices.IndexFunc(offers, func(o Offer) bool { return o.Connection == name })
	if i < 0 {
		i = slices.IndexFunc(offers, func(o Offer) bool { return s.bot(o.Connection).driver.Name == name })
	}
	if i < 0 {
		return Offer{}, mess.Refuse(mess.NotFound, "This relay takes no sign-ups from that chat. Its operator can turn them on with signup in the config.")
	}
	return offers[i], nil
}

func (s *Service) flow(p Purpose, o Offer, state string) channels.Flow {
	return channels.Flow{Redirect: s.address(p, o.Connection) + "/callback", State: state}
}

// Begin returns the platform's page, and the state that the browser must keep for its return.
func (s *Service) Begin(ctx context.Context, p Purpose, o Offer) (url, state string, err error) {
	b, flow := s.bot(o.Connection), s.flow(p, o, rand.Text())
	if authenticator, able := b.platform.(channels.Authenticator); able && p == Login {
		url, err = authenticator.SignInURL(ctx, flow)
	} else if b.Installer != nil {
		url, err = b.InstallURL(ctx, flow)
	}
	return url, flow.State, s.explain(o, err)
}

// Return is what a browser brings back, once its State is known to be that browser's.
type Return struct{ State, Code string }

// ErrStaleFlow refuses a Return that is not this browser's, or is a repeat.
var ErrStaleFlow = mess.Refuse(mess.Unauthenticated, "That sign-in has been used, has expired, or began in another browser. Start again.")

// spend lets a state work once, on whichever replica.
func (s *Service) spend(ctx context.Context, state string) error {
	committed, err := s.Directory.Store.Commit(ctx, reserved, store.Write{
		Key: "state:" + auth.Digest(state), KeyExpires: s.Clock.Now().Add(FlowLife),
		Decide: func(store.Snapshot) (store.Change, error) { return store.Change{}, nil },
	})
	if committed.Repeated {
		return ErrStaleFlow
	}
	return err
}

// explain keeps from strangers all but what a platform says of their own attempt.
func (s *Service) explain(o Offer, err error) error {
	switch {
	case err == nil:
		return nil
	case channels.Classify(err).Kind == channels.Rejected:
		return mess.Refuse(mess.Invalid, "That did not work: %v.", err)
	}
	s.Log.Warn("a sign-in or an install failed", "connection", o.Connection, "problem", err)
	return mess.Refuse(mess.Unavailable, "%s did not confirm that. Try again in a moment; the relay's log has the cause.", o.Title)
}

// Installed finishes adding the bot. That makes no tenant, since not only admins can add one.
func (s *Service) Installed(ctx context.Context, o Offer, back Return) (_ channels.Server, signedUp bool, _ error) {
	b := s.bot(o.Connection)
	if err := s.spend(ctx, back.State); err != nil || b.Installer == nil {
		return channels.Server{}, false, err
	}
	server, err := b.Installed(ctx, s.flow(Install, o, back.State), back.Code)
	if err == nil {
		err = s.Directory.Refresh(ctx)
	}
	if err != nil {
		return server, false, s.explain(o, err)
	}
	_, signedUp = s.Directory.Find(b.home(server.ID))
	return server, signedUp, s.Directory.SetPresence(ctx, b.home(server.ID), channels.Present)
}

// Choice is a tenant that a person could sign in to.
type Choice struct{ Tenant, Title string }

// SignedIn returns the pass of whoever has signed in: for the tenant that they want, if they
// name one, or else for their only one. If that leaves a doubt, it returns their choices instead.
func (s *Service) SignedIn(ctx context.Context, o Offer, back Return, wanted string) (auth.Pass, []Choice, error) {
	b := s.bot(o.Connection)
	authenticator, able := b.platform.(channels.Authenticator)
	if !able {
		return auth.Pass{}, nil, ErrStaleFlow
	}
	if err := s.spend(ctx, back.State); err != nil {
		return auth.Pass{}, nil, err
	}
	who, err := authenticator.SignedIn(ctx, s.flow(Login, o, back.State), back.Code)
	if err == nil {
		err = s.Directory.Refresh(ctx)
	}
	if err != nil {
		return auth.Pass{}, nil, s.explain(o, err)
	}
	var choices []Choice
	for _, server := range who.Servers {
		if record, found := s.Directory.Find(b.home(server.ID)); found {
			choices = append(choices, Choice{record.Name, cmp.Or(server.Name, record.Title, record.Name)})
		}
	}
	switch {
	case len(choices) == 0:
		return auth.Pass{}, nil, mess.Refuse(mess.Unauthenticated, "%s is in no server that has signed up here. An admin of yours can add the bot, and type %s.", who.Name, o.SetupCommand)
	case wanted == "" && len(choices) == 1:
		wanted = choices[0].Tenant
	case !slices.ContainsFunc(choices, func(c Choice) bool { return c.Tenant == wanted }):
		return auth.Pass{}, choices, nil
	}
	standing, err := s.admit(ctx, b, wanted, who)
	if err != nil {
		return auth.Pass{}, nil, err
	}
	pass, err := s.enrol(ctx, wanted, b.member(who.Person), standing)
	return pass, nil, err
}
