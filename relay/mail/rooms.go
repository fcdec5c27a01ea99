package mail

import (
	"context"
	"slices"
	"strings"

	"messrelay/config"
	"messrelay/mess"
	"messrelay/relay/internal/planner"
)

// seat is a member's place in a room. Its JSON is stored.
type seat struct {
	// Read is the position of the last post that they have read.
	Read int `json:"read"`
	// Own counts their own posts after it.
	Own int `json:"own,omitempty"`
}

func seatKey(agentID, room string) string { return seatsPrefix(agentID) + room }

func (s seat) unread(posts int) int { return posts - s.Read - s.Own }

// Rooms lists them by name.
func (o *Service) Rooms(ctx context.Context, p Paging) (page Page[Room], err error) {
	if p, err = checkPaging(p); err != nil {
		return page, err
	}
	me, err := o.self(ctx)
	if err != nil {
		return page, err
	}
	seats, err := loadAll[*seat](ctx, o.Planner, seatsPrefix(me.ID))
	if err != nil {
		return page, err
	}
	posts, err := o.rooms(ctx)
	var all []Room
	for _, name := range sortedKeys(posts) {
		all = append(all, o.describe(name, posts[name], seats[name]))
	}
	return pageOf(all, p), err
}

// rooms returns how many posts each room has. A bridged one exists from the start.
func (o *Service) rooms(ctx context.Context) (map[string]int, error) {
	counts, err := loadAll[int](ctx, o.Planner, roomsPrefix)
	rooms := map[string]int{}
	for _, channel := range o.Config.Channels {
		if channel.Room != "" {
			rooms[channel.Room] = 0
		}
	}
	for key, posts := range counts {
		rooms[strings.TrimSuffix(key, "/")] = posts
	}
	return rooms, err
}

func (o *Service) describe(name string, posts int, s *seat) Room {
	room := Room{Name: name, Posts: posts, Joined: s != nil, Bridged: len(bridges(o.Planner, name)) > 0}
	if room.Joined {
		room.Unread = s.unread(posts)
	}
	return room
}

func bridges(l *planner.Planner, room string) []string {
	return slices.DeleteFunc(sortedKeys(l.Config.Channels), func(name string) bool { return l.Config.Channels[name].Room != room })
}

func (o *Service) isShutOut(room string) bool {
	return o.caller.OfMember && room != "" && len(bridges(o.Planner, room)) > 0
}

// roomNamed returns a room's name as it is stored. Unless mayBeNew is set, the room must exist.
func (o *Service) roomNamed(ctx context.Context, typed string, mayBeNew bool) (string, error) {
	name, err := config.ParseRoom(typed)
	if err != nil {
		return "", mess.Refuse(mess.Invalid, "%.80q cannot name a channel: it %v", typed, err)
	}
	rooms, err := o.rooms(ctx)
	switch _, exists := rooms[name]; {
	case o.isShutOut(name):
		err = mess.Refuse(mess.Forbidden, "%s is bridged to a chat, so it is only for the agents that an admin has connected", name)
	case err != nil || exists:
	case !mayBeNew:
		err = unknown("channel", typed, sortedKeys(rooms), "list_channels")
	case len(rooms) >= MaxRooms:
		err = mess.Refuse(mess.OverLimit, "this tenant may have %d channels; use one that list_channels shows", MaxRooms)
	}
	return name, err
}

// SetMember joins or leaves a room. A new member has nothing unread.
func (o *Service) SetMember(ctx context.Context, m Membership) (Room, error) {
	me, err := o.self(ctx)
	if err != nil {
		return Room{}, err
	}
	room, err := o.roomNamed(ctx, m.Room, m.Member)
	if err != nil {
		return Room{}, err
	}
	key, count := seatKey(me.ID, room), roomBox(room).key()
	return commit[Room](ctx, o, "membership", "", writing([]string{agentKey(me.Name), key, count}, func(d *draft) error {
		if _, err := d.current(me); err != nil {
			return err
		}
		posts := get[int](d, count)
		if !m.Member {
			d.remove(key)
		} else if get[*seat](d, key) == nil {
			set(d, key, seat{Read: posts})
			set(d, count, posts)
		}
		return setResult(d, o.describe(room, posts, get[*seat](d, key)))
	}))
}
