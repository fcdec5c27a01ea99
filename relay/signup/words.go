package signup

import (
	"messrelay/mess"
	"messrelay/templates"
)

// refusal is an error that the person is told in the bot's words.
type refusal struct {
	notice templates.Notice
	detail string
}

func (r refusal) Error() string { return string(r.notice) }

// say words a notice by the connection's templates, as there may be no tenant yet.
func (c command) say(n templates.Notice, detail string) string {
	return c.wording(c.bot.Templates).Notice(n, mess.Thread{}, templates.Detail{Text: detail})
}

func (s *Service) wording(folder string) *templates.Set {
	var options templates.Options
	key := folder
	if folder != "" {
		options.Dirs, key = []string{folder}, folder+templates.Fingerprint(folder)
	}
	if set, known := s.wordings.Load(key); known {
		return set.(*templates.Set)
	}
	set, err := templates.Load(options)
	if err != nil {
		s.Log.Error("a connection's templates have a mistake, so the default words are used", "error", err)
		set = s.wording("")
	}
	s.wordings.Store(key, set)
	return set
}
