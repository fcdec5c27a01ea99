package slack

import (
	"context"
	"errors"
	"time"

	api "github.com/slack-go/slack"

	"messrelay/channels"
	"messrelay/internal/sleep"
)

// A refresh token works once, so one replica at a time renews an install: it takes the
// install's lock in the store, asks Slack, and stores both new tokens before it uses one.

const (
	refreshTimeout = 5 * time.Second
	// lockLife outlasts one attempt and no more. If a replica dies with the new tokens, the
	// next must ask again in the moments for which Slack still takes a used refresh token.
	lockLife = refreshTimeout + time.Second
	lockPoll = 50 * time.Millisecond
)

// renewal is what a refresh token was traded for.
type renewal struct {
	of   install
	next tokens
}

func (a *app) tokensOf(granted *api.OAuthV2Response) tokens {
	t := tokens{Token: granted.AccessToken, Refresh: granted.RefreshToken}
	if t.Refresh != "" {
		life := time.Duration(granted.ExpiresIn) * time.Second
		// The last hour of twelve is the margin for clocks, and for an outage of Slack's.
		t.Expires = a.opts.Clock.Now().Add(life)
		t.RenewAt = t.Expires.Add(-life / 12)
	}
	return t
}

// authorize returns the install with a token that should work, and is not one that
// Slack has refused. Tokens are renewed only here, so an idle workspace costs no calls.
func (p *Platform) authorize(ctx context.Context, refused string) (install, error) {
	if !p.distributed() {
		return install{tokens: tokens{Token: p.opts.BotToken.Reveal()}}, nil
	}
	for {
		if err := p.save(ctx); err != nil {
			return install{}, err
		}
		in, err := p.read(ctx)
		now := p.opts.Clock.Now()
		works := in.Token != refused && (in.Refresh == "" || now.Before(in.Expires))
		locked := now.Before(in.LockedUntil)
		switch {
		case err != nil:
			return in, err
		case in.Token == "", !works && in.Refresh == "":
			return in, in.askAgain("no longer takes the app's token")
		case works && (in.Refresh == "" || now.Before(in.RenewAt)):
			return in, nil
		case locked:
			// Another process is at work, which takes real time. It may die, so even a token that works waits.
			err = sleep.For(ctx, lockPoll)
		default:
			if err = p.renew(ctx, in); err != nil && works {
				p.opts.Log.Warn("a Slack token will be renewed later", "workspace", p.team, "error", err)
				return in, nil
			}
		}
		if err != nil {
			return in, channels.Classify(err)
		}
	}
}

// renew trades the refresh token, unless another has been quicker.
func (p *Platform) renew(ctx context.Context, old install) error {
	// A caller that gives up must not take the only copy of the new tokens with it.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 4*refreshTimeout)
	defer cancel()
	now := p.opts.Clock.Now()
	err := p.change(ctx, old, func(in *install) bool {
		free := in.Token == old.Token && !now.Before(in.LockedUntil)
		in.LockedUntil = now.Add(lockLife)
		return free
	})
	if err != nil {
		return exceptReplaced(err)
	}

	granted, err := p.refresh(ctx, old.Refresh)
	if err != nil && p.classify("", err).Kind == channels.Uncertain {
		// If only the answer was lost, the refresh token works for a moment longer.
		granted, err = p.refresh(ctx, old.Refresh)
	}
	result := renewal{of: old, next: old.tokens}
	switch {
	case err == nil:
		result.next = p.tokensOf(granted)
	case codeOf(err) == "invalid_refresh_token":
		p.opts.Log.Warn("a Slack workspace must add the app again, as its token cannot be renewed", "workspace", p.team, "at", old.Page)
		result.next, err = tokens{}, nil
	}
	p.unsaved.Store(&result)
	if unsaved := p.save(ctx); unsaved != nil || err == nil {
		return unsaved
	}
	failure := channels.Classify(p.failed("renew the Slack token", err))
	if failure.Kind == channels.Rejected {
		failure.Kind = channels.Broken // No card is to blame.
	}
	return failure
}

func (p *Platform) refresh(ctx context.Context, token string) (*api.OAuthV2Response, error) {
	ctx, cancel := context.WithTimeout(ctx, refreshTimeout)
	defer cancel()
	granted, err := api.RefreshOAuthV2TokenContext(ctx, p.http, p.opts.ClientID, p.opts.ClientSecret.Reveal(), token, api.OAuthOptionAPIURL(p.base.String()))
	if err == nil && granted.AccessToken == "" {
		err = errors.New("the answer has no token")
	}
	return granted, err
}

// save stores the outcome of a renewal and opens the lock. If the store is down, the next
// call tries again, by when another replica may have found the refresh token spent.
func (p *Platform) save(ctx context.Context) error {
	r := p.unsaved.Load()
	if r == nil {
		return nil
	}
	err := exceptReplaced(p.change(ctx, r.of, func(in *install) bool {
		ours := in.Token == r.of.Token || in.Token == "" && r.next.Token != r.of.Token
		in.tokens, in.LockedUntil = r.next, time.Time{}
		return ours
	}))
	if err == nil {
		p.unsaved.CompareAndSwap(r, nil)
	}
	return err
}

func exceptReplaced(err error) error {
	if errors.Is(err, errReplaced) {
		return nil
	}
	return err
}
