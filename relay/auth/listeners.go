package auth

import (
	"context"
	"maps"
	"slices"
	"sync"

	"messrelay/store"
)

// lanTenants are those that may have a pass for a LAN listener.
type lanTenants struct {
	mu sync.Mutex
	// read is set once the passes of an earlier run have been found.
	read bool
	some map[store.Tenant]bool
}

func (l *lanTenants) add(tenant store.Tenant) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.some == nil {
		l.some = map[store.Tenant]bool{}
	}
	l.some[tenant] = true
}

// Listeners returns the LAN addresses at which a link or a session is live. Only its first
// call reads every tenant.
func (s *Service) Listeners(ctx context.Context) (map[string]bool, error) {
	l := &s.onLAN
	l.mu.Lock()
	defer l.mu.Unlock()
	tenants := slices.Collect(maps.Keys(l.some))
	if !l.read {
		tenants = s.Tenants()
	}
	addresses, some := map[string]bool{}, map[store.Tenant]bool{}
	for _, tenant := range tenants {
		live, _, err := s.passes(ctx, tenant, anyPass)
		if err != nil {
			return nil, err
		}
		for _, p := range live {
			if p.Listener != "" {
				addresses[p.Listener], some[tenant] = true, true
			}
		}
	}
	l.read, l.some = true, some
	return addresses, nil
}
