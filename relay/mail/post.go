package mail

import (
	"context"
	"fmt"
	"regexp"
	"strings"
	"time"

	"messrelay/mess"
	"messrelay/relay/internal/planner"
	"messrelay/store"
)

func (o *Service) post(ctx context.Context, me agent, l Letter) (Posted, error) {
	room, err := o.roomNamed(ctx, l.Room, true)
	if err == nil && len(bridges(o.Planner, room)) > 0 {
		// The caller is checked, not its agent, as it could register under any free name.
		err = o.MayTell(o.caller.Actor, o.caller.Role)
	}
	if err == nil && l.InReplyTo != "" {
		_, err = o.message(ctx, me, l.InReplyTo)
	}
	if err != nil {
		return Posted{}, err
	}
	p, err := newPosting(ctx, o.Planner, mess.NoteBody{Text: l.Body, Room: room, InReplyTo: l.InReplyTo}, me.ID)
	if err != nil {
		return Posted{}, err
	}
	mySeat, myPace := seatKey(me.ID, room), paceKey(roomBox(room), me.ID)
	return commit[Posted](ctx, o, "post", l.Key, writing(append(p.keys(), agentKey(me.Name), mySeat, myPace), func(d *draft) error {
		if _, err := d.current(me); err != nil {
			return err
		}
		now := o.Now()
		if err := d.keepPace(myPace, now, fmt.Sprintf("%s may post %d times in #%s", me.Name, PaceCount, room)); err != nil {
			return err
		}
		r, mentioned := p.record(d, mess.Actor{ID: me.Name}, o.caller.Door, now, "")
		if s := get[*seat](d, mySeat); s != nil {
			if s.Read+1 == r.Postmark.Position {
				s.Read++
			} else {
				s.Own++
			}
			set(d, mySeat, s)
		}
		d.change.Put = []store.Record{r}
		return setResult(d, Posted{Message: me.viewOf(r), Mentioned: mentioned})
	}))
}

// posting is a post by an agent or by a person, prepared outside its commit.
type posting struct {
	*planner.Planner
	note mess.NoteBody
	// author is the ID of an agent's registration, or empty for a person.
	author    string
	mentioned []agent
}

// mention does not match after a letter or digit, so an email address is none.
var mention = regexp.MustCompile(`(?:^|[^\pL\pN])@(` + nameLetters + `)`)

func newPosting(ctx context.Context, l *planner.Planner, note mess.NoteBody, author string) (posting, error) {
	p := posting{Planner: l, note: note, author: author}
	matches := mention.FindAllStringSubmatch(note.Text, -1)
	if len(matches) == 0 {
		return p, nil
	}
	agents, err := loadAll[agent](ctx, l, agentsPrefix)
	delete(agents, "all")
	for _, match := range matches {
		name := fold(match[1])
		if !agents[name].exists() {
			name = strings.TrimRight(name, "._-")
		}
		if a := agents[name]; a.exists() && a.ID != author {
			p.mentioned = append(p.mentioned, a)
			delete(agents, name)
		}
	}
	return p, err
}

// keys are those that record reads.
func (p posting) keys() []string {
	keys := []string{roomBox(p.note.Room).key()}
	for _, a := range p.mentioned {
		keys = append(keys, agentKey(a.Name), inbox(a.ID).key())
	}
	return keys
}

// record files the post, and queues its card for each bridge but the one that it came from.
func (p posting) record(d *draft, from mess.Actor, door string, at time.Time, cameFrom string) (r store.Record, mentioned []string) {
	r = planner.NewNote(store.Mail, from, door, at, p.note)
	r.Postmark = store.Postmark{From: p.author, Position: d.putIn(&r, roomBox(p.note.Room))}
	for _, a := range p.mentioned {
		if get[agent](d, agentKey(a.Name)).ID == a.ID {
			d.deliver(&r, a, p.note.Room)
			mentioned = append(mentioned, a.Name)
		}
	}
	for _, destination := range bridges(p.Planner, p.note.Room) {
		if destination != cameFrom {
			r = planner.WithDelivery(r, planner.NoteDelivery(r, destination, p.Now()))
		}
	}
	return r, mentioned
}
