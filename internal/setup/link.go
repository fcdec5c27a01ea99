package setup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"messrelay/channels"
	"messrelay/config"
	"messrelay/internal/launch"
	"messrelay/internal/plaintext"
	"messrelay/internal/terminal"
	"messrelay/relay/ops"
	"messrelay/relay/prompts"
)

var errNoChat = errors.New("no chat is set up yet: run `mess-relay init` first")

// Link has the user send a one-time code to the bot, and makes the account that sent it one
// that answers prompts.
func Link(ctx context.Context, opts Options) error {
	w := &wizard{Options: opts}
	if err := w.link(ctx); err != nil {
		return redacted{err, w.secrets}
	}
	return nil
}

// OfferLink asks whether to Link or, without a keyboard, says how. It does nothing if somebody
// answers prompts already, or if this machine has no chat to link.
func OfferLink(ctx context.Context, opts Options) error {
	w := &wizard{Options: opts}
	if w.openDraft() != nil || !w.draft.hasChat() || len(w.draft.current().Prompts.AnsweredBy) > 0 {
		return nil //nolint:nilerr // Nothing can be offered, and doctor reports a config with mistakes.
	}
	if w.Keyboard != nil {
		w.Screen.Line()
		switch wanted, err := w.confirm(ctx, "Link your chat account, to answer your coding agents' prompts there?", false); {
		case wanted:
			return Link(ctx, opts)
		case err != nil && !errors.Is(err, errInputEnded):
			return err
		}
	}
	w.Screen.Linef("To answer your coding agents' prompts in chat, run `%s`.", terminal.Command("link"))
	return nil
}

func (d *draft) hasChat() bool { return len(d.current().ConnectionNames()) > 0 }

func (w *wizard) link(ctx context.Context) error {
	// A tenant that the file does not give a chat may be a stored one, here or elsewhere.
	env, notInFile := w.Env, w.openDraft()
	switch {
	case notInFile == nil && w.draft.hasChat():
		env = env.With("MESS_TENANT", w.draft.tenant)
	case env("MESS_TENANT")+env("MESS_URL") == "":
		return cmp.Or(notInFile, errNoChat)
	}
	exchange, err := launch.New(launch.Options{Env: env, Owner: true, Purpose: launch.Acts, Log: slog.New(slog.DiscardHandler)})
	if err != nil {
		return err
	}
	defer exchange.Close()
	view, err := ops.Settings.Call(ctx, exchange, struct{}{})
	stored := view.ReadOnly == ""
	switch {
	case err != nil:
		return err
	case !stored && notInFile != nil:
		return notInFile
	case len(view.Proofs) == 0:
		return errNoChat
	}
	code, err := ops.NewLinkCode.Call(ctx, exchange, struct{}{})
	if err != nil {
		return err
	}
	w.Screen.Line(terminal.Plain.Of("Send this code to the bot, in a direct message or after a mention of it: "), terminal.Bold.Of(code.Code))
	for code.Account.User == "" {
		if code, err = ops.AwaitLink.Call(ctx, exchange, prompts.LinkWait{Code: code.Code, Timeout: time.Minute}); err != nil {
			return err
		} else if code.Code == "" {
			return fmt.Errorf("the code has expired, or a newer one has replaced it: run `%s` again", terminal.Command("link"))
		}
	}

	if stored {
		return w.linkInStore(ctx, exchange, code.Account)
	}
	id, err := w.saveLink(ctx, code.Account)
	if err != nil {
		return err
	}
	if err := awaitAnswerer(ctx, exchange, id); err != nil {
		return err
	}
	w.good("%s now answers prompts, as %s. To undo that, take the name out of prompts.answered_by in %s.", plaintext.Line(code.Account.Name), id, w.draft.before.File)
	return nil
}

func (w *wizard) linkInStore(ctx context.Context, exchange *launch.Exchange, a prompts.ChatAccount) error {
	view, err := ops.Settings.Call(ctx, exchange, struct{}{})
	if err != nil {
		return err
	}
	view.Settings = view.Settings.Editable()
	id := view.Settings.AddPerson(a.Name, a.Platform, config.Account{Connection: a.Connection, User: a.User})
	if p := &view.Settings.Prompts; !slices.Contains(p.AnsweredBy, id) {
		p.AnsweredBy = append(p.AnsweredBy, id)
	}
	if _, err := ops.ChangeSettings.Call(ctx, exchange, view.Change()); err != nil {
		return err
	}
	w.good("%s now answers prompts, as %s. To undo that, take the name out of prompts.answered_by with `%s`.", plaintext.Line(a.Name), id, terminal.Command("settings"))
	return nil
}

// saveLink reads the config anew, as minutes may have passed.
func (w *wizard) saveLink(ctx context.Context, a prompts.ChatAccount) (executor string, err error) {
	if err := w.openDraft(); err != nil {
		return "", err
	}
	w.Keyboard = nil
	for _, s := range Services() {
		if w.mustCarry(s) {
			if err := s.setUp(w, ctx, s); err != nil {
				return "", err
			}
		}
	}
	executor = w.draft.addPerson(a.Platform, a.Connection, channels.Person{ID: a.User, Name: a.Name})
	w.draft.addAnswerer(executor)
	return executor, w.draft.save()
}

func (d *draft) addAnswerer(executor string) {
	if people := d.current().Prompts.AnsweredBy; !slices.Contains(people, executor) {
		d.doc.at("tenants", d.tenant, "prompts").setList("answered_by", append(people, executor))
	}
}

// awaitAnswerer returns once the daemon has reloaded the config.
func awaitAnswerer(ctx context.Context, exchange *launch.Exchange, executor string) error {
	for end := time.After(reloadTimeout); ; {
		status, err := ops.PromptStatus.Call(ctx, exchange, struct{}{})
		if err != nil || slices.Contains(status.AnsweredBy, executor) {
			return err
		}
		select {
		case <-end:
			return fmt.Errorf("the daemon has not taken the new config; `%s` says why", terminal.Command("doctor"))
		case <-time.After(reloadPoll):
		}
	}
}
