package prompts

import (
	"context"

	"messrelay/mess"
)

// Whereabouts says where the tenant's user is. While they are away, prompts go out at once.
type Whereabouts struct {
	Away bool `json:"away"`
}

// Standing is how a tenant's prompts are handled now.
type Standing struct {
	Whereabouts
	// AnsweredBy is empty where prompts show only to admins.
	AnsweredBy []string `json:"answered_by"`
	// Yours is set if the caller may see prompts, and say where the user is.
	Yours bool `json:"yours"`
}

// Standing says where the user is, and who answers.
func (s Service) Standing(ctx context.Context, _ struct{}) (Standing, error) {
	away, err := s.Away(ctx)
	return Standing{Whereabouts{away}, append([]string{}, s.Config.Prompts.AnsweredBy...), s.Caller.SeesPrompts(s.Config)}, err
}

// SetAway says where the user is. Prompts that are waiting follow within a second.
func (s Service) SetAway(ctx context.Context, w Whereabouts) (Standing, error) {
	if !s.Caller.SeesPrompts(s.Config) {
		return Standing{}, mess.Refuse(mess.Forbidden, "only an admin, or someone in prompts.answered_by, can say where the user is")
	}
	if _, err := s.Store.Commit(ctx, s.Name, s.Journalled(w.Name(), s.SettingAway(w.Away))); err != nil {
		return Standing{}, err
	}
	return s.Standing(ctx, struct{}{})
}

// Name is the command that says so.
func (w Whereabouts) Name() string {
	if w.Away {
		return "away"
	}
	return "back"
}
