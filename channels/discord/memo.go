package discord

import (
	"encoding/json"

	"github.com/bwmarrin/discordgo"

	"messrelay/channels"
)

var _ channels.Recaller = (*Platform)(nil)

// memo is a room that holds cards, as it is stored.
type memo struct {
	ID    string                `json:"id"`
	Name  string                `json:"name,omitempty"`
	Kind  discordgo.ChannelType `json:"kind,omitempty"`
	Guild string                `json:"guild,omitempty"`
	Tags  []string              `json:"tags,omitempty"`
}

// Memo implements channels.Recaller.
func (p *Platform) Memo(channel string) []byte {
	r, _ := p.rooms.Get(channel)
	data, _ := json.Marshal(memo{r.id, r.name, r.kind, r.guild, r.tags}) // A plain struct always encodes.
	return data
}

// Recall implements channels.Recaller. What this process has seen for itself is newer.
func (p *Platform) Recall(data []byte) {
	var m memo
	if json.Unmarshal(data, &m) == nil && m.ID != "" {
		p.rooms.PeekOrAdd(m.ID, room{id: m.ID, name: m.Name, kind: m.Kind, guild: m.Guild, tags: m.Tags})
	}
}
