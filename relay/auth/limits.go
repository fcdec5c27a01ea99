package auth

import (
	"cmp"
	"context"
	"time"

	"messrelay/config"
	"messrelay/relay/internal/gate"
	"messrelay/store"
)

type gateKey struct {
	tenant store.Tenant
	token  string
}

func (s *Service) gateOf(tenant store.Tenant, id string) *gate.Gate {
	s.mu.Lock()
	defer s.mu.Unlock()
	key := gateKey{tenant, id}
	if s.gates == nil {
		s.gates = map[gateKey]*gate.Gate{}
	}
	if s.gates[key] == nil {
		cluster, _ := s.Store.(store.Cluster)
		s.gates[key] = gate.New(s.Clock, cluster, string(tenant)+"/"+id, func(ctx context.Context) error { return s.checkToken(ctx, tenant, id) })
	}
	return s.gates[key]
}

func (s *Service) checkToken(ctx context.Context, tenant store.Tenant, id string) error {
	_, err := s.confirm(ctx, tenant, id)
	return err
}

// Admit lets a call begin if the principal's token is still valid and within its limits,
// and it has the rights. The context of a call that waits ends when the token does.
func (s *Service) Admit(ctx context.Context, p Principal, needs Right, waits time.Duration, limits config.Limits) (_ context.Context, leave func(), err error) {
	if p.Token == "" {
		return ctx, func() {}, p.May(needs)
	}
	if err := s.checkToken(ctx, p.Tenant, p.Token); err != nil {
		return nil, nil, err
	}
	g, kind, perMinute := s.gateOf(p.Tenant, p.Token), gate.Reads, limits.ReadsPerMinute
	if needs&Write != 0 {
		kind, perMinute = gate.Writes, limits.WritesPerMinute
	}
	if err := cmp.Or(g.Pass(ctx, kind, perMinute), p.May(needs)); err != nil || waits <= 0 {
		return ctx, func() {}, err
	}
	return g.Hold(ctx, limits.Waits, waits)
}

// AdmitBatch makes an admitted message cost a token as many writes as it has requests.
func (s *Service) AdmitBatch(ctx context.Context, p Principal, requests int, limits config.Limits) error {
	if p.Token == "" || requests <= 1 {
		return nil
	}
	return s.gateOf(p.Tenant, p.Token).PassBatch(ctx, limits.WritesPerMinute, requests)
}
