package discord

import (
	"context"
	"strings"
	"testing"

	"github.com/bwmarrin/discordgo"

	"messrelay/channels"
	"messrelay/channels/internal/adapter"
	"messrelay/channels/internal/channeltest"
	"messrelay/internal/secret"
	"messrelay/internal/testing/sim/discordsim"
)

func FuzzEvents(f *testing.F) {
	control := channels.ControlID("key", channels.Choice{Action: channels.ActAnswer})
	for _, seed := range []string{
		`{"id":"9","channel_id":"2","author":{"id":"5"},"content":"<@5> <@&6> <#1> <t:1:R> </mess:7> \\<a:x:8>","mentions":[{"id":"5"}],"attachments":[{"id":"1","url":"u"}]}`,
		`{"id":"9","channel_id":"1","type":19,"author":{"id":"5"},"message_reference":{"message_id":"2"},"referenced_message":{"id":"2","author":{"id":"3"},"embeds":[{}]},"message_snapshots":[{"message":{"content":"a"}}]}`,
		`{"id":"9","type":5,"channel_id":"1","member":{"user":{"id":"5"}},"data":{"custom_id":"` + control + `","components":[{"component":{"type":4,"value":"a"}},{"components":[{"type":19,"values":["1"]}]}],"resolved":{"attachments":{"1":{}}}}}`,
		`{"id":"4","ids":["2"],"channel_id":"2","channels":[{"id":"1","type":15}],"threads":[null],"role":{"id":"6"},"channel":null}`,
	} {
		f.Add(seed)
	}
	server := discordsim.New(f, discordsim.Options{})
	f.Fuzz(func(t *testing.T, payload string) {
		p, err := New(Options{Token: secret.New(server.Token()), APIURL: server.APIURL()})
		if err != nil {
			t.Fatal(err)
		}
		p.botID.Store(new("3"))
		p.rooms.Add("1", room{id: "1", guild: "4"})
		p.rooms.Add("2", room{id: "2", guild: "4", parent: "1", kind: discordgo.ChannelTypeGuildPublicThread})
		// With its context ended, the adapter asks Discord nothing.
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		heard := channeltest.NewRecorder()
		g := &gateway{Platform: p, handler: heard, gaps: channels.GapsOf(heard), ctx: ctx, interactions: adapter.NewCache[struct{}]()}
		e := &events{gateway: g, queue: make(chan func() error, 1)}
		s := &socket{shard: &shard{gateway: g, events: e, position: position{}.clone()}}

		data := []byte(payload[:min(len(payload), 2000)])
		_ = with(data, func(i interaction) { _, _ = e.act(i) })
		for name := range strings.FieldsSeq("MESSAGE_CREATE MESSAGE_UPDATE MESSAGE_DELETE_BULK THREAD_DELETE CHANNEL_UPDATE GUILD_CREATE GUILD_DELETE GUILD_ROLE_UPDATE") {
			if _ = s.dispatch(frame{Event: name, Data: data}); len(e.queue) > 0 {
				_ = (<-e.queue)()
			}
		}
		for range len(heard.Replies) {
			if reply := <-heard.Replies; reply.Who.ID == "" || reply.Root == "" {
				t.Errorf("a reply by nobody, or to nothing: %+v", reply)
			}
		}
	})
}
