package mail

import (
	"context"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"messrelay/mess"
)

// Agents lists them by name.
func (o *Service) Agents(ctx context.Context, p Paging) (page Page[Agent], err error) {
	if p, err = checkPaging(p); err != nil {
		return page, err
	}
	all, err := o.directory(ctx)
	return pageOf(all, p), err
}

func (o *Service) directory(ctx context.Context) ([]Agent, error) {
	byName, err := loadAll[agent](ctx, o.Planner, agentsPrefix)
	var all []Agent
	for _, name := range sortedKeys(byName) {
		all = append(all, byName[name].Agent)
	}
	return all, err
}

// Agent returns one.
func (o *Service) Agent(ctx context.Context, l Lookup) (Agent, error) {
	a, err := o.named(ctx, l.Name)
	return a.Agent, err
}

// named returns an agent, or a refusal with the names that may have been meant.
func (o *Service) named(ctx context.Context, name string) (agent, error) {
	name = strings.TrimPrefix(strings.TrimSpace(name), "@")
	a, err := o.lookUp(ctx, name)
	if err != nil || a.exists() {
		return a, err
	}
	all, err := o.directory(ctx)
	if err != nil {
		return a, err
	}
	var names []string
	for _, other := range all {
		names = append(names, other.Name)
	}
	return a, unknown("agent", name, names, "list_agents")
}

func unknown(kind, typed string, known []string, lister string) error {
	const mostShown = 3
	wanted := fold(typed[:min(len(typed), 4*longestName)])
	distance := func(name string) int { return levenshtein.ComputeDistance(wanted, fold(name)) }
	near := slices.DeleteFunc(known, func(name string) bool {
		return distance(name) > max(2, len(wanted)/3) && !strings.Contains(fold(name), wanted) && !strings.Contains(wanted, fold(name))
	})
	if len(near) == 0 {
		return mess.Refuse(mess.NotFound, "there is no %s %.80q; %s shows those that there are", kind, typed, lister)
	}
	slices.SortStableFunc(near, func(a, b string) int { return distance(a) - distance(b) })
	return mess.Refuse(mess.NotFound, "there is no %s %.80q; did you mean %s?", kind, typed, strings.Join(near[:min(len(near), mostShown)], " or "))
}
