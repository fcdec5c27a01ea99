package config

import (
	"strings"

	"messrelay/internal/secret"
)

// Secrets are what the masks in Settings stand for, in the clear. Each is filed under the
// webhook or the repository that it is sent to, so no edit can send it anywhere else.
type Secrets map[string]string

// mask stands for a secret, but for a webhook's URL, whose mask says which webhook it was.
const mask = "[secret]"

func urlMask(destination string) string { return "[secret of " + destination + "]" }

// IsMask reports whether a setting stands for a secret that is stored.
func IsMask(text string) bool { return strings.HasPrefix(text, "[secret") }

func (s Secrets) mask(owner, key string, value secret.Text) string {
	if value.IsZero() {
		return ""
	}
	s[owner+" "+key] = value.Reveal()
	return mask
}

func (s Secrets) maskWebhook(destination string, w Webhook) WebhookSettings {
	if w.URL.IsZero() {
		return WebhookSettings{}
	}
	owner := urlMask(destination)
	s.mask(owner, "url", w.URL)
	s.mask(owner, authorKey, secret.New(w.AddedBy))
	masked := WebhookSettings{URL: owner, Format: w.Format, Secret: s.mask(owner, "secret", w.Secret), Headers: map[string]string{}, Updates: unlessTrue(!w.NewOnly)}
	for name, value := range w.Headers {
		masked.Headers[name] = s.mask(owner, "header "+name, value)
	}
	return masked
}

func (s Secrets) maskGitHub(g GitHub) GitHubSettings {
	if g.Repo == "" {
		return GitHubSettings{}
	}
	owner := strings.ToLower(g.Repo)
	s.mask(owner, authorKey, secret.New(g.AddedBy))
	return GitHubSettings{
		Repo: g.Repo, Token: s.mask(owner, "token", g.Token), WebhookSecret: s.mask(owner, "webhook_secret", g.WebhookSecret),
		Only: g.Only, AllowPublic: g.AllowPublic, Poll: durationUnless(g.Poll, defaultPoll),
	}
}

// mask returns the setting's text if that is a mask.
func (s setting) mask() string {
	if s.given() && IsMask(s.node.Value) {
		return s.node.Value
	}
	return ""
}

// unmasked returns a stored tenant's setting with its secret in place of a mask.
func (s setting) unmasked(owner, key string) setting {
	if s.l.stored == nil || s.mask() == "" {
		return s
	}
	kept, node := s.l.stored.Secrets[owner+" "+key], *s.node
	if kept == "" {
		s.fail("enter it again, as a stored secret is kept only for the same address or repository")
	}
	node.Value, s.node = kept, &node
	return s
}

// authorKey keeps with a secret who entered it.
const authorKey = "author"

// addedBy is whoever entered a stored tenant's secret: now, or for a mask earlier.
func (s setting) addedBy(owner string) string {
	switch {
	case s.l.stored == nil:
		return ""
	case s.mask() == "":
		return s.l.stored.Author
	}
	return s.l.stored.Secrets[owner+" "+authorKey]
}

// HasToken reports whether a repository's token is among them, for that repository.
func (s Secrets) HasToken(g GitHub) bool {
	return s[strings.ToLower(g.Repo)+" token"] == g.Token.Reveal()
}
