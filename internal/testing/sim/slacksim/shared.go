package slacksim

// ShareChannel gives another workspace a channel too, as Slack Connect does. Its bot is not in it.
func (s *Server) ShareChannel(channelID string, with *Server) {
	s.changeChannel(channelID, func(c *channel) {
		with.own(&channel{ID: c.ID, Name: c.Name, IsChannel: true, IsPrivate: c.IsPrivate, timeline: c.timeline})
	})
}

// partner finds a person of a workspace that shares a channel with this one.
func (s *Server) partner(id string) *user {
	for _, c := range s.channels {
		for _, side := range c.sides {
			if u := side.member(id); u != nil && side != s {
				return u
			}
		}
	}
	return nil
}

// ChangeChannelID gives a channel the new ID that it returns. The old one is then unknown.
func (s *Server) ChangeChannelID(channelID string) (newID string) {
	s.changeChannel(channelID, func(c *channel) {
		newID = s.newID("C")
		for _, side := range c.sides {
			side.channel(channelID).ID = newID
			side.publish(event{Type: "channel_id_changed", OldChannel: channelID, NewChannel: newID, EventTS: s.newTS()})
		}
	})
	return newID
}
