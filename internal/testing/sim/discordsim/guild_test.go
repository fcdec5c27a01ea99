package discordsim_test

import (
	"encoding/json"
	"testing"

	"github.com/bwmarrin/discordgo"

	"messrelay/internal/testing/sim/discordsim"
)

func get[T any](f *fixture, path string) (decoded T) {
	f.t.Helper()
	f.must(json.Unmarshal(f.call("GET", path, "").is(200, 0).body, &decoded))
	return decoded
}

func TestALibraryCanWorkOutTheBotsPermissions(t *testing.T) {
	f := start(t, discordsim.Options{})
	f.SetPermission(f.Channel(), discordsim.AttachFiles, false)
	path := "/guilds/" + get[[]discordgo.UserGuild](f, "/users/@me/guilds")[0].ID
	guild := get[*discordgo.Guild](f, path)
	guild.Roles = get[[]*discordgo.Role](f, path+"/roles")
	guild.Channels = get[[]*discordgo.Channel](f, path+"/channels")
	guild.Members = []*discordgo.Member{get[*discordgo.Member](f, path+"/members/"+get[discordgo.User](f, "/users/@me").ID)}
	state := discordgo.NewState()
	f.must(state.GuildAdd(guild))

	permissions, err := state.UserChannelPermissions(f.BotID(), f.Channel())
	f.must(err)
	const invitation = 309237894208
	equal(t, permissions, invitation&^discordgo.PermissionAttachFiles)
}

func TestTheGuildListsThreadsAndRoles(t *testing.T) {
	f := start(t, discordsim.Options{})
	crew, card := f.AddRole("crew", f.ana), f.card(`"content":"a"`)
	path := "/guilds/" + f.GuildID()
	equal(t, get[discordgo.Member](f, path+"/members/"+f.ana.ID).Roles, []string{crew})

	f.openThread(card).is(201, 0)
	join := "/channels/" + card.ID + "/thread-members/" + f.ana.ID
	f.call("PUT", join, "").is(204, 0)
	equal(t, get[discordgo.ThreadsList](f, path+"/threads/active").Threads[0].ID, card.ID)
	f.ArchiveThread(card)
	f.call("PUT", join, "").is(400, 50083)
	equal(t, len(get[discordgo.ThreadsList](f, path+"/threads/active").Threads), 0)

	f.call("DELETE", pathOf(card), "").is(204, 0)
	equal(t, f.Messages(f.Channel()), nil)
}
