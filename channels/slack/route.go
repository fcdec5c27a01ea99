package slack

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"messrelay/channels"
)

// session is a workspace with the handler of its events.
type session struct {
	*Platform
	handler channels.Handler
}

// addressee is all that a delivery of any kind may say about its workspace.
type addressee struct {
	Authorizations []struct {
		Team       string `json:"team_id"`
		Enterprise string `json:"enterprise_id"`
	} `json:"authorizations"`
	View struct {
		Team string `json:"app_installed_team_id"`
	} `json:"view"`
	Message struct {
		Team string `json:"team"`
	} `json:"message"`
	Team struct {
		ID string `json:"id"`
	} `json:"team"`
	// TeamID is an event's author's, who in a shared channel may be of another workspace.
	TeamID   string `json:"team_id"`
	External bool   `json:"is_ext_shared_channel"`
}

// team is the workspace that the delivery is for. A click is for the one whose bot
// posted the button.
func (to addressee) team() string {
	if len(to.Authorizations) > 0 {
		return to.Authorizations[0].Team
	}
	if strings.HasPrefix(to.Message.Team, "T") { // and is no organisation
		return to.Message.Team
	}
	return cmp.Or(to.View.Team, to.Team.ID, to.TeamID)
}

// shared reports whether an event's channel may be other workspaces' too.
func (to addressee) shared() bool {
	return to.External || len(to.Authorizations) > 0 && to.Authorizations[0].Enterprise != ""
}

func (r *receiver) session(team string) *session { return &session{r.workspace(team), r.handler} }

// route never waits: a workspace's events queue in their order, and all else gets a goroutine.
func (r *receiver) route(ctx context.Context, d delivery) {
	var c callback
	err := decode(d.payload, &c)
	switch s := r.session(c.team()); {
	case err != nil:
		r.tasks.Go(func() { r.unreadable(d, err) })
	case d.kind == commandDelivery:
		r.tasks.Go(func() { s.onCommand(ctx, d) })
	case d.kind == interactionDelivery:
		r.tasks.Go(func() {
			if _, err := s.read(ctx); err != nil {
				r.opts.Log.Warn("a click in Slack failed", "workspace", s.team, "error", err)
				d.refuse()
				return
			}
			s.onInteraction(ctx, d)
		})
	case d.kind != eventDelivery, s.isChatter(c):
		r.tasks.Go(func() { d.ack(nil) })
	case c.Event.Type == "app_home_opened":
		r.tasks.Go(func() {
			d.ack(nil)
			s.onHome(ctx, c.Event)
		})
	default:
		r.enqueue(s.team, d, func() error { return r.onEvent(ctx, s, c) })
	}
}

// onEvent returns once each workspace that an event concerns has stored it.
func (r *receiver) onEvent(ctx context.Context, s *session, c callback) error {
	select {
	case <-r.ended:
		return ctx.Err()
	default:
	}
	switch c.Event.Type {
	case "app_uninstalled", "tokens_revoked":
		if r.distributed() {
			return s.onRemoval(ctx, c)
		}
		// The token that was revoked may be another one.
		if _, err := s.authenticate(ctx); isBroken(err) {
			r.stop(err)
		}
		return nil
	case "channel_id_changed":
		return r.onMove(ctx, c.Event.OldChannel, c.Event.NewChannel)
	}
	err := s.hear(ctx, c.Event)
	if !r.distributed() || !c.shared() {
		return err
	}
	// Slack sends one event, however many of a channel's workspaces have the app.
	teams, unlisted := r.usersOf(ctx, c.Event.channel())
	for _, team := range slices.DeleteFunc(teams, func(team string) bool { return team == s.team }) {
		err = errors.Join(err, r.session(team).overhear(ctx, c.Event))
	}
	return errors.Join(err, unlisted)
}

const maxQueuedEvents = 1024

// queues holds the events of each workspace that has any. An idle one costs nothing.
type queues struct {
	mu      sync.Mutex
	waiting map[string][]func()
}

// enqueue stores an event in its turn, and then answers its delivery.
func (r *receiver) enqueue(team string, d delivery, store func() error) {
	turn := func() {
		if err := store(); err != nil {
			r.opts.Log.Warn("a Slack event was not stored; Slack will send it again", "workspace", team, "error", err)
			d.refuse()
			return
		}
		d.ack(nil)
	}
	r.queues.mu.Lock()
	defer r.queues.mu.Unlock()
	waiting, busy := r.queues.waiting[team]
	if len(waiting) >= maxQueuedEvents {
		d.refuse()
		return
	}
	r.queues.waiting[team] = append(waiting, turn)
	if !busy {
		r.tasks.Go(func() {
			for turn := r.queues.next(team); turn != nil; turn = r.queues.next(team) {
				turn()
			}
		})
	}
}

func (q *queues) next(team string) func() {
	q.mu.Lock()
	defer q.mu.Unlock()
	waiting := q.waiting[team]
	if len(waiting) == 0 {
		delete(q.waiting, team)
		return nil
	}
	q.waiting[team] = waiting[1:]
	return waiting[0]
}
