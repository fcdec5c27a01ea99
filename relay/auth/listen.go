package auth

import (
	"context"
	"time"

	"messrelay/mess"
)

const listenLife = 24 * time.Hour

// ListenToken waits for one agent's mail, and opens nothing else.
type ListenToken struct {
	Agent, Secret string
	Expires       time.Time
}

// IssueListenToken makes one that ends, at the latest, with the principal's own token.
func (s *Service) IssueListenToken(ctx context.Context, p Principal, agent string) (ListenToken, error) {
	if p.Token == "" {
		return ListenToken{}, mess.Refuse(mess.Invalid, "an agent on the daemon's machine needs no listen token; run `mess-relay wait --mail NAME`")
	}
	now := s.now()
	issued := ListenToken{Agent: agent, Secret: randomKey(p.Tenant, p.Token), Expires: now.Add(listenLife)}
	adding := changingTokens(func(t *storedToken) { t.addKey(issued.Secret, ForWaiting(agent), now, listenLife) }, p.Token)
	_, err := s.Store.Commit(ctx, p.Tenant, s.Journalled(p, "listen_token", adding, agent))
	return issued, err
}
