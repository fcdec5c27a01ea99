package slacksim

import (
	"cmp"
	"encoding/base64"
	"maps"
	"slices"
	"strconv"
	"strings"
)

const maxPage = 999

// page cuts out the items that cursor and limit ask for, and returns them with
// the members that lead to the next page. A cursor names an item, so that it
// holds while new ones arrive.
func page[T any](a args, items []T, most int, id func(T) string) ([]T, result, *refusal) {
	if cursor := a.Get("cursor"); cursor != "" {
		start := slices.IndexFunc(items, func(item T) bool { return cursorAt(id(item)) == cursor })
		if start < 0 {
			return nil, nil, refuse("invalid_cursor")
		}
		items = items[start:]
	}
	limit, err := strconv.Atoi(cmp.Or(a.Get("limit"), "0"))
	if err != nil || limit < 0 {
		return nil, nil, malformed("invalid_limit", "limit is %q", a.Get("limit"))
	}
	limit = min(cmp.Or(limit, 100), most)
	next := ""
	if len(items) > limit {
		items, next = items[:limit], cursorAt(id(items[limit]))
	}
	return items, result{"has_more": next != "", "response_metadata": result{"next_cursor": next}}, nil
}

func cursorAt(id string) string { return base64.StdEncoding.EncodeToString([]byte("next:" + id)) }

// paged answers with one page of items under key.
func paged[T any](a args, key string, items []T, id func(T) string) (result, *refusal) {
	items, res, bad := page(a, items, maxPage, id)
	if bad == nil {
		res[key] = items
	}
	return res, bad
}

func (s *Server) authTest(args) (result, *refusal) {
	return result{
		"url": s.web.URL + "/", "team": s.teamName, "team_id": s.teamID,
		"user": "mess", "user_id": s.botUser, "bot_id": s.botID, "is_enterprise_install": false,
	}, nil
}

// readable finds a channel for which the bot has the "read" or "history" scope.
func (s *Server) readable(id, right string) (*channel, *refusal) {
	c, bad := s.visible(id)
	if bad != nil {
		return nil, bad
	}
	return c, s.need(c.scope(right))
}

func (s *Server) channelInfo(a args) (result, *refusal) {
	c, bad := s.readable(a.Get("channel"), "read")
	if bad != nil {
		return nil, bad
	}
	return result{"channel": c}, nil
}

func (s *Server) listChannels(a args) (result, *refusal) {
	return s.channelsWhere(a, func(*channel) bool { return true })
}

func (s *Server) userChannels(a args) (result, *refusal) {
	return s.channelsWhere(a, func(c *channel) bool { return c.has(cmp.Or(a.Get("user"), s.botUser)) })
}

var scopeOfChannelType = map[string]string{
	"public_channel": "channels:read", "private_channel": "groups:read", "im": "im:read", "mpim": "mpim:read",
}

func (s *Server) channelsWhere(a args, keep func(*channel) bool) (result, *refusal) {
	var wanted []string
	for kind := range strings.SplitSeq(cmp.Or(a.Get("types"), "public_channel"), ",") {
		scope, known := scopeOfChannelType[strings.TrimSpace(kind)]
		if !known {
			return nil, malformed("invalid_types", "%q is no type of conversation", kind)
		}
		if bad := s.need(scope); bad != nil {
			return nil, bad
		}
		wanted = append(wanted, scope)
	}
	found := filter(s.channels, func(c *channel) bool {
		_, hidden := s.visible(c.ID)
		excluded := c.Archived && a.flag("exclude_archived")
		return hidden == nil && !excluded && slices.Contains(wanted, c.scope("read")) && keep(c)
	})
	return paged(a, "channels", found, func(c *channel) string { return c.ID })
}

func (s *Server) joinChannel(a args) (result, *refusal) {
	c, bad := s.visible(a.Get("channel"))
	switch {
	case bad != nil:
		return nil, bad
	case c.IsIM || c.IsPrivate:
		return nil, refuse("method_not_supported_for_channel_type")
	case c.Archived:
		return nil, refuse("is_archived")
	case c.barred:
		return nil, refuse("restricted_action")
	}
	c.BotIsIn = true
	return result{"channel": c}, nil
}

func (s *Server) openDirect(a args) (result, *refusal) {
	if s.user(a.Get("users")) == nil {
		return nil, refuse("user_not_found")
	}
	return result{"channel": s.direct(a.Get("users"))}, nil
}

func (s *Server) channelMembers(a args) (result, *refusal) {
	c, bad := s.readable(a.Get("channel"), "read")
	if bad != nil {
		return nil, bad
	}
	ids := []string{}
	for _, u := range s.users {
		if c.has(u.ID) {
			ids = append(ids, u.ID)
		}
	}
	return paged(a, "members", ids, func(id string) string { return id })
}

func (s *Server) userInfo(a args) (result, *refusal) {
	if u := s.user(a.Get("user")); u != nil {
		seen := *u
		seen.Stranger = u.TeamID != s.teamID
		return result{"user": seen}, nil
	}
	return nil, refuse("user_not_found")
}

func (s *Server) listUsers(a args) (result, *refusal) {
	own := filter(s.users, func(u *user) bool { return !u.Stranger })
	return paged(a, "members", own, func(u *user) string { return u.ID })
}

func (s *Server) listGroups(args) (result, *refusal) {
	groups := []result{}
	for _, id := range slices.Sorted(maps.Keys(s.groups)) {
		groups = append(groups, result{"id": id, "team_id": s.teamID, "is_usergroup": true, "name": id, "handle": strings.ToLower(id)})
	}
	return result{"usergroups": groups}, nil
}

func (s *Server) groupMembers(a args) (result, *refusal) {
	if members, ok := s.groups[a.Get("usergroup")]; ok {
		return result{"users": members}, nil
	}
	return nil, refuse("no_such_subteam")
}

func (s *Server) botInfo(a args) (result, *refusal) {
	id := a.Get("bot")
	u := first(s.users, func(u *user) bool { return u.Profile.BotID == id })
	if u == nil {
		return nil, refuse("bot_not_found")
	}
	return result{"bot": result{"id": id, "app_id": "A" + id[1:], "user_id": u.ID, "name": u.Name, "deleted": false}}, nil
}
