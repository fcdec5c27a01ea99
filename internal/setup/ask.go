package setup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"messrelay/config"
	"messrelay/internal/drivers"
	"messrelay/internal/secret"
	"messrelay/internal/terminal"
)

var errInputEnded = errors.New("the input ended before the set-up did: run init again")

func (w *wizard) ask(ctx context.Context, prompt string) (string, error) {
	line, err := w.Keyboard.Ask(ctx, prompt)
	if errors.Is(err, io.EOF) {
		err = errInputEnded
	}
	return line, err
}

func (w *wizard) confirm(ctx context.Context, question string, usually bool) (bool, error) {
	hint := " [y/N]"
	if usually {
		hint = " [Y/n]"
	}
	for {
		line, err := w.ask(ctx, question+hint)
		if yes, understood := terminal.YesOrNo(line); understood || line == "" || err != nil {
			return yes || line == "" && usually, err
		}
	}
}

// given returns what a flag, or else a variable, says.
func (w *wizard) given(s Setting) string {
	return config.Normalize(drivers.All, s.Variable, cmp.Or(w.Given[s.Variable], w.Env(s.Variable)))
}

func missing(s Setting) error {
	return fmt.Errorf("the %s is missing, and %w: give --%s or set %s", s.Label, ErrMissing, s.Flag, s.Variable)
}

// retry reports whether a person can be asked again, after telling them what failed.
func (w *wizard) retry(ctx context.Context, err error) bool {
	if w.Keyboard == nil || ctx.Err() != nil || errors.Is(err, errInputEnded) {
		return false
	}
	w.Screen.Line(terminal.Bad.Of("✗ "), terminal.Plain.Of(secret.Redact(err.Error(), w.secrets...)))
	return true
}

// tokens finds a service's tokens, and asks again until check takes them. kept
// holds those that the config has, in the same order, and is nil if it has none.
func (w *wizard) tokens(ctx context.Context, s Service, kept []secret.Text, check func([]secret.Text) error) error {
	tokens, complete, fresh := make([]secret.Text, len(s.Tokens)), true, false
	for i, setting := range s.Tokens {
		tokens[i] = secret.New(w.given(setting))
		fresh = fresh || !tokens[i].IsZero()
		if tokens[i].IsZero() && kept != nil {
			tokens[i] = kept[i]
		}
		complete = complete && (kept != nil || !tokens[i].IsZero())
	}
	if kept != nil && !fresh && w.Keyboard != nil {
		var err error
		if complete, err = w.confirm(ctx, "Keep the "+s.Title+" token that is in use?", true); err != nil {
			return err
		}
		if !complete {
			clear(tokens)
		}
	}
	if !complete {
		w.Screen.Linef("%s", s.instructions)
	}
	for again := false; ; again = true {
		for i, setting := range s.Tokens {
			if again || !complete && tokens[i].IsZero() {
				var err error
				if tokens[i], err = w.askToken(ctx, setting, tokens[i]); err != nil {
					return err
				}
			}
		}
		w.secrets = append(w.secrets, tokens...)
		if err := check(tokens); err == nil || !w.retry(ctx, err) {
			return err
		}
	}
}

// askToken lets a person keep the last one, since it may not be what was wrong.
func (w *wizard) askToken(ctx context.Context, s Setting, last secret.Text) (secret.Text, error) {
	if w.Keyboard == nil {
		return last, missing(s)
	}
	prompt := s.Label + ", not shown as you paste it:"
	if !last.IsZero() {
		prompt = s.Label + ", or Enter to try the same one:"
	}
	for {
		typed, err := w.Keyboard.AskSecret(ctx, prompt)
		if errors.Is(err, io.EOF) {
			err = errInputEnded
		}
		if token := cmp.Or(config.Normalize(drivers.All, s.Variable, typed), last.Reveal()); token != "" || err != nil {
			return secret.New(token), err
		}
	}
}
