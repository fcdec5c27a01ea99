package console

import (
	"cmp"
	"slices"

	"messrelay/config"
	"messrelay/relay"
	"messrelay/relay/admin"
	"messrelay/relay/ops"
)

func editSettings(v visit, view *admin.SettingsView, _ string) (editor, error) {
	s := &view.Settings
	var people []option
	for _, id := range sorted(s.Executors) {
		people = append(people, option{id, cmp.Or(s.Executors[id].Name, id)})
	}
	return editor{Title: "Settings", path: at(""), Form: form{Groups: []group{
		{Fields: []field{
			one(&s.Timezone, field{Key: "timezone", Label: "Time zone", Example: "Europe/Lisbon", Hint: "For quiet hours, deadlines and these pages, which are now in " + v.zoneName() + "."}),
			one(&s.Retention, field{Key: "retention", Label: "Keep finished requests for", Example: "90d", Hint: "Older ones are erased. Empty means for ever."}),
		}},
		{Heading: "Reminders", Hint: "Empty means never. A route may have its own.", Fields: timingFields(&s.TimingSettings)},
		{Heading: "Access", Fields: []field{
			flag(&s.MembersGrantApps, field{Key: "members_grant_apps", Label: "Members may connect apps", Hint: "Otherwise only admins may."}),
			flag(&s.ShareThreads, field{Key: "share_threads", Label: "Agents share their requests", Hint: "Each can then read and cancel the others'."}),
		}},
		{Heading: "Prompts of coding agents", Folded: true, Fields: []field{
			many(&s.Prompts.AnsweredBy, field{Key: "prompts.answered_by", Label: "Who may allow commands", Kind: someOf, Options: people}),
			many(&s.Prompts.To, field{Key: "prompts.to", Label: "Where the cards go", Kind: someOf, Options: v.targets(), Hint: "With none chosen, to those people."}),
		}},
	}}}, nil
}

func editMirror(v visit, view *admin.SettingsView, _ string) (editor, error) {
	s, g := &view.Settings, &view.Settings.GitHub
	announces := s.AnnounceImported == nil || *s.AnnounceImported
	e := editor{
		Title: "GitHub mirror", Intro: "Keeps each request as a file in a repository, where other MESS tools can read and answer it.", path: at(""),
		save: func() error { s.AnnounceImported = &announces; return nil },
		Form: formOf(
			one(&g.Repo, field{Key: "github.repo", Label: "Repository", Example: "owner/name", Required: true}),
			secret(&g.Token, field{Key: "github.token", Label: "Token", Required: true, Hint: "A fine-grained token that may read and write that repository's contents."}),
		),
	}
	e.Form.Groups = append(e.Form.Groups, group{Heading: "More", Folded: true, Fields: []field{
		one(&g.Poll, field{Key: "github.poll", Label: "Look for changes every", Example: "30s"}),
		secret(&g.WebhookSecret, field{Key: "github.webhook_secret", Label: "Secret of a push webhook", Hint: "Point the webhook at " + v.address() + "/hooks/github/" + string(v.Pass.Tenant) + " to have changes read at once."}),
		flag(&announces, field{Key: "announce_imported", Label: "Post other tools' requests as cards"}),
		flag(&g.Only, field{Key: "github.only", Label: "Answer an agent only once its request is committed"}),
		flag(&g.AllowPublic, field{Key: "github.allow_public", Label: "Allow a public repository", Hint: "Anyone could then read every request and photo."}),
	}})
	if g.Repo == "" {
		return e, nil
	}
	e.Removal, e.remove = "Stop mirroring", func() { *g = config.GitHubSettings{} }
	health, err := ops.Health.Call(v.Context(), v.relay, struct{}{})
	e.Health = slices.DeleteFunc(health.Mirrors, func(p relay.Part) bool { return p.Name != "github" })
	return e, err
}
