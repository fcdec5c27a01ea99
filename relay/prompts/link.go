package prompts

import (
	"context"
	"slices"
	"time"

	"messrelay/config"
	"messrelay/relay/internal/planner"
	"messrelay/relay/internal/tenant"
)

// The types of linking, for the doors. Each is documented where it is declared.
//
//nolint:revive // See above.
type (
	LinkCode    = planner.LinkCode
	ChatAccount = planner.ChatAccount
)

// NewLinkCode makes a code by which the caller shows which chat account is theirs. That grants
// nothing by itself: `mess-relay link` then writes the account into the config or the settings.
func (s Service) NewLinkCode(ctx context.Context, _ struct{}) (LinkCode, error) {
	// A daemon that has just started would miss the message. One bot may stay offline, though.
	const connectTimeout = 10 * time.Second
	offline := func(d *tenant.Destination) bool { return d.OneWay() == nil && !d.Status().Online }
	for began := s.Clock.Now(); slices.ContainsFunc(s.SortedDestinations(), offline) && s.Clock.Since(began) < connectTimeout; {
		if _, err := s.Block(ctx, nil, nil, s.Clock.After(poll/5)); err != nil {
			return LinkCode{}, err
		}
	}
	code, write := s.Planner.NewLinkCode()
	_, err := s.Store.Commit(ctx, s.Name, s.Journalled("link", write))
	return code, err
}

// LinkWait waits for a code to be sent to the bot.
type LinkWait struct {
	Code    string        `json:"code"`
	Timeout time.Duration `json:"-" op:"timeout"`
}

// AwaitLink returns the code once it has an Account, or at the timeout. It is zero once it has
// expired, or been replaced. A stored tenant's settings may then name the account.
func (s Service) AwaitLink(ctx context.Context, w LinkWait) (LinkCode, error) {
	for began := s.Clock.Now(); ; {
		code, err := s.LinkCode(ctx)
		switch {
		case code.Code == "" || code.Code != w.Code:
			return LinkCode{}, err
		case code.Account.User != "" && s.Config.Stored:
			a := code.Account
			return code, s.Directory.Prove(ctx, string(s.Name), config.Proof{Connection: a.Connection, Kind: config.AccountProof, ID: a.User, Name: a.Name})
		case code.Account.User != "" || s.Clock.Since(began) >= w.Timeout:
			return code, nil
		}
		if _, err := s.Block(ctx, nil, nil, s.Clock.After(poll)); err != nil {
			return LinkCode{}, err
		}
	}
}
