package requests

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"messrelay/config"
	"messrelay/mess"
	"messrelay/relay/auth"
)

var (
	profileKeys = []string{"id", "name", "display_name", "capabilities", "notifications", "preferences"}
	// unusedKeys are the protocol's, so other tools send them, and mean nothing here.
	unusedKeys = []string{"availability", "schedule"}
)

// link is a chat account that a config item gives an executor.
type link struct {
	executor string
	platform config.Platform
	account  config.Account
}

// readExecutor returns the profile to store, and notes the accounts to link.
func (b *batch) readExecutor(ctx context.Context, given mess.Value) (mess.Value, error) {
	platforms := b.Directory.Platforms()
	fields, err := withKeys(given, "config.executor", slices.Concat(profileKeys, platforms, unusedKeys)...)
	if err != nil {
		return fields, err
	}
	id := fields.Get("id").Scalar()
	if id == "" {
		return fields, mess.Refuse(mess.Invalid, "config.executor needs an id")
	}
	if err := b.Auth.CheckNewNames(ctx, b.Caller, mess.ExecutorRole, id, fields.Get("name").Scalar(), fields.Get("display_name").Scalar()); err != nil {
		return fields, err
	}
	if err := b.checkProfile(id, fields); err != nil {
		return fields, err
	}
	for _, platform := range platforms {
		if account := fields.Get(platform); !account.IsZero() {
			if err := b.noteLink(id, config.Platform(platform), account); err != nil {
				return fields, err
			}
		}
	}
	return b.AdmitProfile(ctx, b.Caller, id, fields.Without(platforms...))
}

// checkProfile refuses what could not be used, and notes what will not be.
func (b *batch) checkProfile(id string, fields mess.Value) error {
	preferences, err := withKeys(fields.Get("preferences"), "config.executor.preferences", "min_priority", "quiet_hours")
	if err != nil {
		return err
	}
	quiet, err := withKeys(preferences.Get("quiet_hours"), "config.executor.preferences.quiet_hours", "enabled", "start", "end", "timezone")
	if err != nil {
		return err
	}
	p, err := mess.ReadProfile(id, fields)
	if err != nil {
		return mess.Refuse(mess.Invalid, "config.executor.preferences.%v", err)
	}
	if _, warnings := b.Config.WithProfiles([]mess.Profile{p}); len(warnings) > 0 {
		return mess.Refuse(mess.Invalid, "%s", strings.Join(warnings, "; "))
	}
	ignore := func(key string, given mess.Value, applies bool, why string) {
		if applies && !given.IsZero() {
			b.ignored = append(b.ignored, fmt.Sprintf("%s of %s: %s", key, id, why))
		}
	}
	for _, key := range unusedKeys {
		ignore(key, fields.Get(key), true, "the relay has no use for it; give preferences.quiet_hours")
	}
	const outranked = "the tenant's settings give their own, which win"
	e, listed := b.Config.Executors[id]
	for _, key := range []string{"name", "display_name"} {
		ignore(key, fields.Get(key), listed && cmp.Or(e.Name, id) != id && e.Name != fields.Get(key).Scalar(), outranked)
	}
	ignore("capabilities", fields.Get("capabilities"), e.Capabilities != nil, outranked)
	ignore("notifications", fields.Get("notifications"), len(e.Webhooks) > 0, outranked)
	ignore("min_priority", preferences.Get("min_priority"), e.MinPriority != "", outranked)
	ignore("quiet_hours", preferences.Get("quiet_hours"), e.QuietHours.Start != e.QuietHours.End, outranked)
	ignore("quiet_hours", preferences.Get("quiet_hours"), quiet.Get("enabled").IsZero(), "they count only with enabled: true")
	return nil
}

// noteLink reads an account as the settings write it: a user's ID, or a map with the connection.
func (b *batch) noteLink(executor string, platform config.Platform, given mess.Value) error {
	where := "config.executor." + string(platform)
	account := config.Account{User: given.Scalar()}
	if account.User == "" {
		keys, err := withKeys(given, where, "connection", "user")
		if err != nil {
			return err
		}
		account = config.Account{Connection: keys.Get("connection").Scalar(), User: keys.Get("user").Scalar()}
	}
	switch has := b.Config.Executors[executor].Accounts[platform]; {
	case account.User == "":
		return mess.Refuse(mess.Invalid, "%s needs the person's user ID", where)
	case has.User == account.User && cmp.Or(account.Connection, has.Connection) == has.Connection:
		return nil
	case !config.IsName(executor):
		return mess.Refuse(mess.Invalid, "config.executor.id: to have an account, it must be up to 64 small letters, digits, - and _")
	case !b.Config.Stored:
		return b.refuseLink(link{executor, platform, account})
	}
	b.links = append(b.links, link{executor, platform, account})
	return nil
}

// refuseLink gives the steps that link an account in a tenant that is not stored.
func (b *batch) refuseLink(l link) error {
	first, account := "", strconv.Quote(l.account.User)
	if l.account.Connection != "" {
		account = fmt.Sprintf("{connection: %q, user: %s}", l.account.Connection, account)
	}
	connections := slices.Collect(maps.Values(b.Directory.Current().Connections))
	if !slices.ContainsFunc(connections, func(c config.Connection) bool { return c.Type == l.platform }) {
		first = fmt.Sprintf(" The relay has no bot there yet, which `mess-relay init %s` adds.", l.platform)
	}
	return mess.Refuse(mess.Forbidden, "config.executor.%s: nothing was changed, as %s.%s In the file, add under tenants.%s.executors: %s: {%[1]s: %[6]s}",
		l.platform, b.Config.ReadOnly(), first, b.Name, l.executor, account)
}

// linkAccounts puts the accounts in the tenant's settings, which take only those that are proved.
// The rest of the message then goes to the tenant as it has been started again.
func (b *batch) linkAccounts(ctx context.Context) error {
	if len(b.links) == 0 {
		return nil
	}
	err := b.Directory.Amend(ctx, string(b.Name), !b.Caller.Can(auth.Operate), func(s *config.Settings) {
		for _, l := range b.links {
			s.Link(l.executor, l.platform, l.account)
		}
	})
	if err != nil {
		return err
	}
	restarted, err := b.Current()
	if err == nil {
		b.Tenant = restarted
	}
	return err
}
