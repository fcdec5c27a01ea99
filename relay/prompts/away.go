package prompts

import (
	"context"

	"messrelay/mess"
)

// Whereabouts says where the tenant's user is. While they are away, prompts go out at once.
type Whereabouts struct {
	Away bool `json:"away"`
}

// Status is how a tenant's prompts are handled now.
type Status struct {
	Whereabouts
	// AnsweredBy is empty where prompts show only to admins.
	AnsweredBy []string `json:"answered_by"`
	// Yours is set if the caller may see prompts, and say where the user is.
	Yours bool `json:"yours"`
}

// Status says where the user is, and who answers.
func (s Service) Status(ctx context.Context, _ struct{}) (Status, error) {
	away, err := s.Away(ctx)
	return Status{Whereabouts{away}, append([]string{}, s.Config.Prompts.AnsweredBy...), s.Caller.SeesPrompts(s.Config)}, err
}

// SetAway says where the user is. Prompts that are waiting follow within a second.
func (s Service) SetAway(ctx context.Context, w Whereabouts) (Status, error) {
	if !s.Caller.SeesPrompts(s.Config) {
		return Status{}, mess.Refuse(mess.Forbidden, "only an admin, or someone in prompts.answered_by, can say where the user is")
	}
	if _, err := s.Store.Commit(ctx, s.Name, s.Journalled(w.Name(), s.SettingAway(w.Away))); err != nil {
		return Status{}, err
	}
	return s.Status(ctx, struct{}{})
}

// Name is the command that says so.
func (w Whereabouts) Name() string {
	if w.Away {
		return "away"
	}
	return "back"
}
