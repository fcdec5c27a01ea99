package setup

import (
	"cmp"
	"context"

	"messrelay/config"
	"messrelay/internal/doctor"
	"messrelay/internal/drivers"
	"messrelay/internal/secret"
)

func (w *wizard) setUpGitHub(ctx context.Context, s Service) error {
	g := w.draft.current().GitHub
	var kept []secret.Text
	if g.Repo != "" {
		kept = []secret.Text{g.Token}
	}
	g.APIURL = cmp.Or(w.draft.variable(s.apiVariable), g.APIURL)
	g.AllowPublic = g.AllowPublic || w.draft.variable("MESS_GITHUB_ALLOW_PUBLIC") == "true"
	given := w.given(s.Place)
	g.Repo = cmp.Or(given, g.Repo)

	return w.tokens(ctx, s, kept, func(tokens []secret.Text) (err error) {
		if g.Token = tokens[0]; given == "" && w.Keyboard != nil {
			if g.Repo, err = w.askRepository(ctx, s, g.Repo); err != nil {
				return err
			}
		}
		if given = ""; g.Repo == "" {
			return missing(s.Place)
		}
		branch, warnings, err := doctor.Repository(ctx, g, len(w.draft.channels)+len(w.draft.current().Channels) > 0)
		if err != nil {
			return err
		}
		w.good("Threads will be kept in %s, on %s.", g.Repo, branch)
		w.warn(warnings...)
		w.draft.addGitHub(g)
		return nil
	})
}

func (w *wizard) askRepository(ctx context.Context, s Service, usual string) (string, error) {
	prompt := "Repository, as owner/name or its address:"
	if usual != "" {
		prompt += " [" + usual + "]"
	}
	for {
		line, err := w.ask(ctx, prompt)
		if repo := cmp.Or(config.Normalize(drivers.All, s.Place.Variable, line), usual); repo != "" || err != nil {
			return repo, err
		}
	}
}
