package signup

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"messrelay/channels"
	"messrelay/config"
	"messrelay/mess"
	"messrelay/relay/auth"
	"messrelay/relay/directory"
	"messrelay/templates"
)

// command is one that a person has typed in a server.
type command struct {
	*Service
	bot   bot
	where channels.Origin
	who   channels.Person
}

// Answer answers the set-up and the sign-in command, and any other in a server that has yet
// to sign up. Otherwise the Listing is nil. inTenant is set in a tenant's own channel.
func (e Events) Answer(ctx context.Context, where channels.Origin, who channels.Person, text string, inTenant bool) (*channels.Listing, error) {
	word, code, _ := strings.Cut(strings.Join(strings.Fields(strings.ToLower(text)), " "), " ")
	word = strings.ReplaceAll(word, "-", "")
	if !asksForLink(word) && (inTenant || where.Server == "") {
		return nil, nil
	}
	return forBot(ctx, e.service, func() (*channels.Listing, error) {
		c := command{e.service, e.service.bot(e.connection), where, who}
		listing, err := c.run(ctx, word, code)
		if mess.CodeOf(err) != "" {
			err = refusal{templates.SetupRefused, err.Error()}
		}
		if refused, is := errors.AsType[refusal](err); is {
			return &channels.Listing{Footer: c.say(refused.notice, refused.detail)}, nil
		}
		return listing, err
	})
}

func asksForLink(word string) bool { return word == channels.SetupWord || word == channels.SignInWord }

func (c command) run(ctx context.Context, word, invite string) (*channels.Listing, error) {
	record, exists := c.Directory.Find(c.bot.home(c.where.Server))
	switch {
	case !asksForLink(word) && record.Suspension.String() != "":
		return nil, directory.Suspended(record.Name, record.Suspension.String())
	case c.bot.Installer == nil, !asksForLink(word) && (exists || !c.bot.Signup.On()):
		return nil, nil
	case !asksForLink(word):
		if taken, err := c.isOperators(ctx); taken || err != nil {
			return nil, err
		}
		return nil, c.howToBegin()
	case c.where.Server == "":
		return nil, refusal{notice: templates.SetupInServer}
	}
	if err := c.count(ctx, c.bot.name, rate{"commands " + c.who.ID, commandsPerHour, time.Hour}); err != nil {
		return nil, err
	}
	switch {
	case word == channels.SetupWord:
		return c.setUp(ctx, invite)
	case !exists:
		return nil, cmp.Or(c.maySignUp(ctx), c.howToBegin())
	default:
		return c.signIn(ctx, record.Name)
	}
}

func (c command) howToBegin() error {
	if c.bot.Signup == channels.SignupInvite {
		return refusal{templates.SetupBeginInvited, c.bot.driver.SetupCommand}
	}
	return refusal{templates.SetupBegin, c.bot.driver.SetupCommand}
}

func (c command) maySignUp(ctx context.Context) error {
	switch taken, err := c.isOperators(ctx); {
	case err != nil:
		return err
	case taken:
		return refusal{notice: templates.SetupByOperator}
	case !c.bot.Signup.On():
		return refusal{notice: templates.SetupClosed}
	}
	return nil
}

// isOperators reports whether a tenant of the config file has a channel in the server.
func (c command) isOperators(ctx context.Context) (bool, error) {
	finder, able := c.bot.platform.(channels.ServerFinder)
	for _, tenant := range c.Directory.Current().FromFile.Tenants {
		for _, channel := range tenant.Channels {
			if !able || channel.ID == "" || channel.Connection != c.bot.name {
				continue
			}
			// A channel that is gone, or hidden from the bot, is in no server that we could name.
			if server, err := finder.ServerOf(ctx, channel.ID); server == c.where.Server || err != nil && channels.MayMend(err) {
				return err == nil, err
			}
		}
	}
	return false, nil
}

func (c command) signIn(ctx context.Context, tenant string) (*channels.Listing, error) {
	standing, err := c.admit(ctx, c.bot, tenant, channels.Identity{Person: c.who})
	if err != nil {
		return nil, err
	}
	return c.link(ctx, tenant, standing, c.say(templates.LinkReady, ""))
}

func (c command) setUp(ctx context.Context, invite string) (*channels.Listing, error) {
	home := c.bot.home(c.where.Server)
	before, exists := c.Directory.Find(home)
	if !exists {
		if err := c.maySignUp(ctx); err != nil {
			return nil, err
		}
	}
	// A server can open the command to anyone, so whatever the platform let through proves nothing.
	if membership, err := c.bot.Membership(ctx, home.Space, c.who.ID); err != nil {
		return nil, orFix(err)
	} else if membership != channels.Admin || c.who.Outsider {
		return nil, refusal{templates.SetupNeedsAdmin, c.bot.driver.SignInCommand()}
	}
	place, err := c.bot.in(home.Space).Check(ctx, channels.Address{Channel: c.where.Channel})
	if err != nil {
		return nil, orFix(err)
	}
	signup := directory.Signup{
		Name: tenantName(c.bot.Type, home.Space), Home: home,
		Channel: config.Proof{ID: place.Channel, Name: place.Name}, Admin: config.Proof{ID: c.who.ID, Name: c.who.Name},
	}
	signup.Title, _ = c.bot.ServerName(ctx, home.Space) // The next set-up tries again.
	var record directory.Record
	if exists {
		record, _, err = c.Directory.SignUp(ctx, signup)
	} else {
		record, err = c.found(ctx, signup, invite)
	}
	if err != nil {
		return nil, err
	}
	outcome := templates.SetupAlready
	if !exists {
		outcome = templates.SetupDone
	} else if len(record.Settings.Channels) > len(before.Settings.Channels) {
		outcome = templates.SetupAdded
	}
	listing, err := c.link(ctx, record.Name, auth.Standing{Membership: channels.Admin}, c.say(outcome, place.Name))
	if err == nil && len(place.Warnings) > 0 {
		listing.Footer += "\n" + c.say(templates.SetupWarning, strings.Join(place.Warnings, "; "))
	}
	return listing, err
}

// orFix passes on the words of a failure that a person must mend.
func orFix(err error) error {
	if channels.MayMend(err) {
		return err
	}
	return refusal{templates.SetupCannotWork, err.Error()}
}

// found makes a new tenant, within the connection's limits. One replica at a time hears its commands.
func (c command) found(ctx context.Context, signup directory.Signup, code string) (directory.Record, error) {
	c.founding.Lock()
	defer c.founding.Unlock()
	if c.placesTaken(c.bot.name) >= c.bot.MaxTenants {
		c.Log.Warn("a sign-up was refused, as the connection has its max_tenants", "connection", c.bot.name)
		return directory.Record{}, refusal{notice: templates.SetupFull}
	}
	invites, invited := Invites{c.Directory.Store, c.Clock}, c.bot.Signup == channels.SignupInvite
	if invited {
		if err := invites.reserve(ctx, code, signup.Home); errors.Is(err, errNoInvite) {
			return directory.Record{}, refusal{templates.SetupNeedsInvite, c.bot.driver.SetupCommand}
		} else if err != nil {
			return directory.Record{}, err
		}
	}
	if err := c.count(ctx, c.bot.name, rate{"tenants " + c.who.ID, tenantsPerDay, 24 * time.Hour}, rate{"signups", c.bot.SignupsPerHour, time.Hour}); err != nil {
		return directory.Record{}, err
	}
	record, _, err := c.Directory.SignUp(ctx, signup)
	if err != nil {
		return record, err
	}
	c.Log.Info("a server has signed up", "tenant", record.Name, "connection", c.bot.name, "by", c.who.ID)
	if invited {
		// If this fails, the invite is still of no use to any other server.
		_, _ = invites.Revoke(ctx, inviteID(code))
	}
	return record, nil
}

// placesTaken counts a connection's tenants. One whose bot is absent is never erased, so it gives
// up its place when one that removed the bot would.
func (s *Service) placesTaken(connection string) (taken int) {
	for _, home := range s.Directory.Homes(connection) {
		r, _ := s.Directory.Find(home)
		if !r.Suspension.WithoutBot() || s.Clock.Since(r.Suspension.AbsentSince) < directory.KeptAfterRemoval {
			taken++
		}
	}
	return taken
}

// link answers with one that signs the person in. news is what the command did.
func (c command) link(ctx context.Context, tenant string, standing auth.Standing, news string) (*channels.Listing, error) {
	pass, err := c.enrol(ctx, tenant, c.bot.member(c.who), standing)
	if err != nil {
		return nil, err
	}
	link, err := c.Auth.MakeLink(ctx, pass.Managing(), auth.SignIn{Console: pass.Admin})
	if err != nil {
		return nil, err
	}
	row, footer := templates.LinkToInbox, c.say(templates.LinkIsYours, "")
	if pass.Admin {
		row, footer = templates.LinkToConsole, footer+"\n"+c.say(templates.LinkMCP, c.Directory.Current().PublicURL+"/mcp")
	}
	return &channels.Listing{Sections: []channels.Section{{Title: news, Rows: []channels.Row{{Text: c.say(row, ""), URL: link.URL}}}}, Footer: footer}, nil
}
