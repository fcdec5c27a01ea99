package intake

import (
	"context"
	"slices"

	"messrelay/channels"
	"messrelay/mess"
	"messrelay/relay/internal/planner"
	"messrelay/store"
	"messrelay/templates"
)

// maxListed is more rows than any platform shows.
const maxListed = 50

// List shows a channel's requests there, and elsewhere those of every channel
// that the person can read.
func (h handler) List(ctx context.Context, where channels.Origin, who channels.Person) (channels.Listing, error) {
	destinations, inside := h.destinationsAt(where, who.ID), true
	if len(destinations) == 0 || where.Direct {
		destinations, inside = h.concerning(where, who.ID), false
	}

	var list templates.List
	var shown []*destination
	type key struct {
		tenant store.Tenant
		ref    mess.Ref
	}
	listed := map[key]bool{}
	openOf := map[store.Tenant][]store.Record{}
	for _, d := range destinations {
		all, read := openOf[d.planner.Name]
		if !read {
			var err error
			if all, err = d.tenantsOpen(ctx); err != nil {
				return channels.Listing{}, err
			}
			openOf[d.planner.Name] = all
		}
		open := d.withCard(all)
		if len(open) == 0 && !inside {
			continue
		}
		me := d.at.Principal(who).Actor
		seesAll, _ := d.admits(ctx, who, inside) // In doubt, they are shown their own.
		for _, r := range open {
			mine, k := r.Thread.Executor.ID == me.ID, key{d.planner.Name, r.Thread.Ref}
			if listed[k] || r.Kind == store.Prompt || !mine && !seesAll {
				continue
			}
			listed[k] = true
			list.Total++
			delivery, _ := planner.DeliveryTo(r, d.at.Name)
			row := templates.Listed{Thread: r.Thread, URL: delivery.Post.URL}
			if mine {
				list.Yours = append(list.Yours, row)
			} else {
				list.Open = append(list.Open, row)
			}
		}
		if seesAll {
			shown = append(shown, d)
		}
	}
	slices.SortStableFunc(list.Open, func(a, b templates.Listed) int { return b.Thread.Priority.Rank() - a.Thread.Priority.Rank() })
	list.Open, list.Yours = list.Open[:min(len(list.Open), maxListed)], list.Yours[:min(len(list.Yours), maxListed)]
	return wordsOf(shown).Listing(list), nil
}

// openRecords returns the open threads that have a card here, newest first.
func (d *destination) openRecords(ctx context.Context) ([]store.Record, error) {
	all, err := d.tenantsOpen(ctx)
	return d.withCard(all), err
}

func (d *destination) tenantsOpen(ctx context.Context) ([]store.Record, error) {
	open, _, err := d.planner.Store.List(ctx, d.planner.Name, store.Query{Kind: store.AnyKind, Set: store.Open})
	return open, err
}

func (d *destination) withCard(records []store.Record) (here []store.Record) {
	for _, r := range records {
		if _, ok := planner.DeliveryTo(r, d.at.Name); ok {
			here = append(here, r)
		}
	}
	return here
}
