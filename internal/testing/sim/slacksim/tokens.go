package slacksim

import (
	"cmp"
	"crypto/rand"
	"time"
)

const (
	// refreshGrace is how long a used refresh token still works. Slack does not publish it.
	refreshGrace = 30 * time.Second
	// activeTokens is how many of an install's rotating tokens work at once.
	activeTokens = 2
)

// install is the app's standing in one workspace.
type install struct {
	// revoked is set while the app is not installed.
	revoked       bool
	tokens        []*accessToken
	refreshTokens []*refreshToken
}

type accessToken struct {
	value string
	// expires is zero without rotation.
	expires time.Time
	revoked bool
}

type refreshToken struct {
	value string
	used  time.Time
}

func (s *Server) accessToken(value string) *accessToken {
	return first(s.tokens, func(t *accessToken) bool { return t.value == value })
}

func (s *Server) refreshToken(value string) *refreshToken {
	return first(s.refreshTokens, func(t *refreshToken) bool { return t.value == value })
}

// holderOf returns the workspace that a token is for, or else s.
func (s *Server) holderOf(token string) *Server {
	s.mu.Lock()
	defer s.mu.Unlock()
	return cmp.Or(first(s.workspaces, func(w *Server) bool { return w.accessToken(token) != nil || w.refreshToken(token) != nil }), s)
}

func (s *Server) checkToken(value string) *refusal {
	switch token := s.accessToken(value); {
	case token == nil:
		return refuse("invalid_auth")
	case !token.expires.IsZero() && !s.opts.Clock.Now().Before(token.expires):
		return refuse("token_expired")
	case s.revoked && value != s.botToken:
		return refuse("account_inactive")
	case token.revoked:
		return refuse("token_revoked")
	}
	return nil
}

// issueTokens makes the members of an answer that hold new tokens.
func (s *Server) issueTokens() result {
	token := &accessToken{value: "xoxb-" + rand.Text()}
	s.tokens = append(s.tokens, token)
	if s.opts.TokenLife == 0 {
		return result{"access_token": token.value}
	}
	token.value, token.expires = "xoxe."+token.value, s.opts.Clock.Now().Add(s.opts.TokenLife)
	for _, old := range s.tokens[:max(0, len(s.tokens)-activeTokens)] {
		old.revoked = true
	}
	refresh := &refreshToken{value: "xoxe-1-" + rand.Text()}
	s.refreshTokens = append(s.refreshTokens, refresh)
	return result{"access_token": token.value, "refresh_token": refresh.value, "expires_in": int(s.opts.TokenLife.Seconds())}
}

func (s *Server) refresh(value string) (result, *refusal) {
	token := s.refreshToken(value)
	if token == nil || !token.used.IsZero() && s.opts.Clock.Since(token.used) > refreshGrace {
		return nil, refuse("invalid_refresh_token")
	}
	token.used = cmp.Or(token.used, s.opts.Clock.Now())
	return s.issueTokens(), nil
}

// ExpireTokens ends the workspace's access tokens before the time that they came with.
func (s *Server) ExpireTokens() {
	s.mu.Lock()
	defer s.unlock()
	for _, token := range s.tokens {
		token.expires = s.opts.Clock.Now()
	}
}

// SpendRefreshTokens makes every refresh token one that was used long ago, as those of a restored backup are.
func (s *Server) SpendRefreshTokens() {
	s.mu.Lock()
	defer s.unlock()
	for _, token := range s.refreshTokens {
		token.used = time.Unix(1, 0)
	}
}

// Tokens lists all that the workspace was ever given, for a test that looks for leaks.
func (s *Server) Tokens() (values []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, token := range s.tokens {
		values = append(values, token.value)
	}
	for _, token := range s.refreshTokens {
		values = append(values, token.value)
	}
	return values
}

// SendLateRemoval sends the two events of an uninstall that happened some time ago.
func (s *Server) SendLateRemoval(ago time.Duration) {
	s.mu.Lock()
	defer s.unlock()
	for _, e := range []event{{Type: "app_uninstalled"}, {Type: "tokens_revoked", Tokens: &revokedTokens{Bot: []string{s.botUser}}}} {
		s.release(encode(eventCallback{
			Type: "event_callback", Token: legacyToken, TeamID: s.teamID, AppID: AppID,
			EventID: s.newID("Ev"), EventTime: s.opts.Clock.Now().Add(-ago).Unix(), Event: e,
		}))
	}
}
