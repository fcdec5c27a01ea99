package doctor

import (
	"context"
	"slices"
	"strings"

	"messrelay/internal/launch"
	"messrelay/relay/directory"
	"messrelay/relay/ops"
)

// chooseTenants returns the chosen tenant, or else all: those of the config, and those that a
// running daemon serves from the store. It reports the stored ones that are not served.
func (e *exam) chooseTenants(ctx context.Context, chosen string, running bool) (inFile, stored []string) {
	wanted := func(name string) bool { return chosen == "" || name == chosen }
	all := sortedNames(e.config.Tenants)
	inFile = slices.DeleteFunc(slices.Clone(all), func(name string) bool { return !wanted(name) })
	for _, t := range e.daemonsTenants(ctx, running) {
		all = append(all, t.Name)
		switch {
		case t.Source != directory.InStore || !wanted(t.Name):
		case t.Served && t.Suspension != (directory.Suspension{}):
			e.about("tenant", t.Name).warn("it is suspended, as %s", t.Suspension)
		case t.Served:
			stored = append(stored, t.Name)
		default:
			e.about("tenant", t.Name).fail("it is not served: %s; mend that, or use `mess-relay tenant update` or `delete`", t.Problem)
		}
	}
	slices.Sort(all)
	all = slices.Compact(all)
	if e.several = len(all) > 1; chosen != "" && !slices.Contains(all, chosen) {
		hint := ""
		if !running {
			hint = ". A stored tenant is checked only while a daemon runs, and `mess-relay tenant list` starts one"
		}
		e.about("config", "").fail("there is no tenant %q: set MESS_TENANT or --tenant to one of %s%s", chosen, strings.Join(all, ", "), hint)
	}
	return inFile, stored
}

func (e *exam) daemonsTenants(ctx context.Context, running bool) []directory.Entry {
	if !running {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	client, err := launch.Running(ctx, e.env)
	if err != nil {
		return nil // The check of the daemon's health says why.
	}
	defer client.Close()
	list, err := ops.Tenants.Call(ctx, client, struct{}{})
	if err != nil {
		e.about("daemon", "").warn("its stored tenants were not checked: %v", err)
	}
	return list.Tenants
}
