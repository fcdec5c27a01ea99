package daemon

import (
	"maps"
	"sync"

	"messrelay/config"
	"messrelay/internal/drivers"
)

// variables records each variable that the config reads, also through a ${NAME} in its file,
// so that a client without them can start the daemon again as it was.
type variables struct {
	env config.Env

	mu   sync.Mutex
	seen map[string]string
}

func newVariables(env config.Env) *variables {
	return &variables{env: env, seen: map[string]string{}}
}

func (vars *variables) get(name string) string {
	value := vars.env(name)
	if value != "" {
		vars.mu.Lock()
		defer vars.mu.Unlock()
		vars.seen[name] = value
	}
	return value
}

func (vars *variables) all() map[string]string {
	vars.mu.Lock()
	all := maps.Clone(vars.seen)
	vars.mu.Unlock()
	for _, v := range config.Variables(drivers.All) {
		if value := config.Normalize(drivers.All, v.Name, vars.env(v.Name)); value != "" {
			all[v.Name] = value
		}
	}
	return all
}
