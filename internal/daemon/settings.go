package daemon

import (
	"maps"
	"sync"

	"messrelay/config"
	"messrelay/internal/drivers"
)

// settings notes the variables that the config is read from, those that the
// file refers to included, so that a client without them can start the daemon
// again as it was.
type settings struct {
	env config.Env

	mu   sync.Mutex
	seen map[string]string
}

func newSettings(env config.Env) *settings {
	return &settings{env: env, seen: map[string]string{}}
}

func (s *settings) get(name string) string {
	value := s.env(name)
	if value != "" {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.seen[name] = value
	}
	return value
}

func (s *settings) all() map[string]string {
	s.mu.Lock()
	all := maps.Clone(s.seen)
	s.mu.Unlock()
	for _, v := range config.Variables(drivers.All) {
		if value := config.Normalize(drivers.All, v.Name, s.env(v.Name)); value != "" {
			all[v.Name] = value
		}
	}
	return all
}
