// Package setup is the init command: it checks each service's tokens, writes the
// config, and proves the result with a test card.
//
// The wizard asks and checks (chat.go, github.go), and puts what it learns in a draft.
// The draft edits the file as a document, which keeps its comments and layout.
package setup

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"messrelay/config"
	"messrelay/internal/launch"
	"messrelay/internal/secret"
	"messrelay/internal/terminal"
	"messrelay/mess"
)

// Options say what to set up. What they leave out is taken from variables, then
// from the config, and then asked for.
type Options struct {
	Env    config.Env
	Screen *terminal.Screen
	// Keyboard is nil where nobody can be asked.
	Keyboard *terminal.Keyboard

	// Chosen names services. With none, a person is offered each.
	Chosen []string
	// Given holds the values of Settings, by their variables.
	Given map[string]string
	// Ping holds whom to ping, by service.
	Ping     map[string][]string
	PingFrom mess.Priority
	// TestFor is how long to wait for the click on a test card. Zero posts none.
	TestFor time.Duration
}

// Result is what was done.
type Result struct {
	// Config is the file, if it was written.
	Config   string   `json:"config,omitempty"`
	Tenant   string   `json:"tenant"`
	Services []string `json:"services"`
	Warnings []string `json:"warnings,omitempty"`
	Test     Test     `json:"test"`
	Clients  []Client `json:"clients"`
}

// ErrMissing is wrapped by the error for something that must be given, as nobody can be asked.
var ErrMissing = errors.New("there is no terminal to ask at")

type wizard struct {
	Options
	draft   *draft
	result  Result
	secrets []secret.Text
}

// Run sets up the services. If it fails after writing the config, the Result names the file.
func Run(ctx context.Context, opts Options) (Result, error) {
	w := &wizard{Options: opts, result: Result{Services: []string{}, Test: Skipped}}
	if err := w.run(ctx); err != nil {
		return w.result, redacted{err, w.secrets}
	}
	return w.result, nil
}

type redacted struct {
	error
	secrets []secret.Text
}

func (r redacted) Error() string { return secret.Redact(r.error.Error(), r.secrets...) }
func (r redacted) Unwrap() error { return r.error }

func (w *wizard) openDraft() error {
	client, err := config.LoadClient(w.Env)
	if err != nil {
		return err
	}
	if client.URL != "" {
		return errors.New("MESS_URL names a daemon elsewhere: run this there, or unset it to set up this machine")
	}
	env, err := launch.DaemonEnv(w.Env)
	if err != nil {
		return err
	}
	w.draft, err = newDraft(env, client.Tenant)
	return err
}

func (w *wizard) run(ctx context.Context) error {
	if err := w.openDraft(); err != nil {
		return err
	}
	w.result.Tenant, w.result.Clients = w.draft.tenant, clients(w.Env)

	err := w.configure(ctx)
	// A person keeps the tokens that they have typed so far. A script gets all or nothing.
	keep := err == nil || w.Keyboard != nil && !slices.ContainsFunc(Services(), w.mustCarry)
	if keep && len(w.result.Services) > 0 {
		if err := w.draft.save(); err != nil {
			return err
		}
		w.result.Config = w.draft.before.File
		w.Screen.Line()
		w.good("Wrote %s. Its tokens are in files that only you can read.", w.result.Config)
	}
	if err != nil || len(w.draft.channels) == 0 || w.TestFor == 0 {
		return err
	}
	if err := w.test(ctx); err != nil || w.result.Test != Passed {
		return err
	}
	return OfferLink(ctx, Options{Env: w.Env.With("MESS_TENANT", w.draft.tenant), Screen: w.Screen, Keyboard: w.Keyboard})
}

func (w *wizard) configure(ctx context.Context) error {
	named := slices.ContainsFunc(Services(), w.isNamed)
	for _, s := range Services() {
		wanted := w.isNamed(s)
		switch {
		case wanted:
		case w.mustCarry(s):
			w.Screen.Linef("%s is set up by variables, which the config file replaces, so it goes in the file too.", s.Title)
			wanted = true
		case named:
		case w.Keyboard == nil:
			wanted = slices.ContainsFunc(s.variables(), func(name string) bool { return w.Env(name) != "" })
		default:
			var err error
			if wanted, err = w.confirm(ctx, "Set up "+s.Title+", "+s.purpose+"?", false); err != nil {
				return err
			}
		}
		if !wanted {
			continue
		}
		w.Screen.Line()
		w.Screen.Line(terminal.Bold.Of(s.Title))
		if err := s.setUp(w, ctx, s); err != nil {
			return err
		}
		w.result.Services = append(w.result.Services, s.Name)
	}
	if len(w.result.Services) == 0 && w.Keyboard == nil {
		return fmt.Errorf("%w: name what to set up, as in `init discord`", ErrMissing)
	}
	return nil
}

func (w *wizard) isNamed(s Service) bool {
	return slices.Contains(w.Chosen, s.Name) || len(w.Ping[s.Name]) > 0 ||
		slices.ContainsFunc(s.variables(), func(name string) bool { return w.Given[name] != "" })
}

// mustCarry reports whether only variables set a service up. The file's tenant will
// replace theirs, so the service must be carried over to it or be turned off.
func (w *wizard) mustCarry(s Service) bool {
	return w.draft.replacesVariables && !slices.Contains(w.result.Services, s.Name) &&
		!slices.ContainsFunc(s.variables(), func(name string) bool { return w.draft.variable(name) == "" })
}

func (w *wizard) good(format string, args ...any) {
	w.Screen.Line(terminal.Good.Of("✓ "), terminal.Plain.Of(fmt.Sprintf(format, args...)))
}

func (w *wizard) warn(warnings ...string) {
	for _, warning := range warnings {
		if !slices.Contains(w.result.Warnings, warning) {
			w.result.Warnings = append(w.result.Warnings, warning)
			w.Screen.Warnings(warning)
		}
	}
}
