package discordsim_test

import (
	"strings"
	"testing"

	"messrelay/internal/testing/sim"
	"messrelay/internal/testing/sim/discordsim"
)

func TestThreadsArchiveLockAndFillUp(t *testing.T) {
	f := start(t, discordsim.Options{MaxActiveThreads: 1})
	card, other := f.card(`"content":"a"`), f.card(`"content":"b"`)
	f.call("POST", pathOf(card)+"/threads", `{"name":"a","auto_archive_duration":5}`).is(400, 50035)
	f.violated("auto_archive_duration: must")
	equal(t, f.openThread(card).is(201, 0).ID, card.ID)
	f.openThread(card).is(400, 160004)
	f.openThread(other).is(400, 160006)

	thread := "/channels/" + card.ID
	note := thread + "/messages/" + f.post(card.ID, `"content":"note"`).ID
	f.ReplyInChannel(f.ana, card, "beside")
	equal(t, len(f.Thread(card)), 2)
	equal(t, len(f.Messages(f.Channel())), 2)
	equal(t, f.Calls(sim.PostReply), 1)

	f.call("PATCH", thread, `{"archived":true}`).is(200, 0)
	f.call("PATCH", note, `{"content":"b",`+quiet+`}`).is(400, 50083)
	f.call("PUT", note+"/reactions/✅/@me", "").is(400, 50083)
	equal(t, strings.Contains(string(f.call("GET", "/channels/"+f.Channel()+"/threads/archived/public", "").body), card.ID), true)
	f.post(card.ID, `"content":"reopens"`).is(200, 0)
	equal(t, f.ThreadInfo(card), discordsim.ThreadInfo{Exists: true, Name: "Door"})

	f.call("PATCH", thread, `{"name":"b"}`).is(200, 0)
	f.call("PATCH", thread, `{"name":"c"}`).is(200, 0)
	f.call("PATCH", thread, `{"name":"d"}`).is(429, 0)

	f.call("PATCH", thread, `{"locked":true}`).is(403, 50013)
	f.LockThread(card)
	f.post(card.ID, `"content":"a"`).is(403, 160005)
	f.SetPermission(f.Channel(), discordsim.ManageThreads, true)
	f.post(card.ID, `"content":"a"`).is(200, 0)
}

func TestDirectMessagesHaveRepliesButNoThreads(t *testing.T) {
	f := start(t, discordsim.Options{NoMessageContent: true})
	direct := f.call("POST", "/users/@me/channels", `{"recipient_id":"`+f.ana.ID+`"}`).ID
	equal(t, direct, f.DirectChannel(f.ana))
	f.post(direct, `"content":"a"`).is(200, 0)
	card := f.Messages(direct)[0]
	f.openThread(card).is(400, 50003)
	f.violated("no threads")
	equal(t, f.Reply(f.ana, card, "yes").Root, card.ID)
	equal(t, f.history(direct, "")[0].Content, "yes")
	f.RefuseDirectMessages(f.ana)
	f.post(direct, `"content":"a"`).is(403, 50007)
}

func TestForumsTakeOnlyPosts(t *testing.T) {
	f := start(t, discordsim.Options{})
	const post = `{"name":"Door","message":{"content":"a",` + quiet + `}}`
	forum := f.AddForum("help")
	f.post(forum, `"content":"a"`).is(400, 50008)
	f.call("POST", "/channels/"+f.AddForum("tagged", "home")+"/threads", post).is(400, 40067)
	id := f.call("POST", "/channels/"+forum+"/threads", post).is(201, 0).ID
	card := f.Messages(forum)[0]
	equal(t, card.ID, id)
	f.call("GET", "/channels/"+id+"/messages/"+id, "").is(200, 0)
	reply := f.Reply(f.ana, card, "yes")
	equal(t, f.Thread(card), []sim.Message{reply})
}

func TestEachPermissionGuardsItsCall(t *testing.T) {
	f := start(t, discordsim.Options{})
	card := f.card(`"content":"a"`)
	for _, c := range []struct {
		discordsim.Permission
		code int
		try  func() answer
	}{
		{discordsim.ViewChannel, 50001, func() answer { return f.call("GET", "/channels/"+f.Channel(), "") }},
		{discordsim.SendMessages, 50013, func() answer { return f.post(f.Channel(), `"content":"a"`) }},
		{discordsim.EmbedLinks, 50013, func() answer { return f.post(f.Channel(), `"embeds":[{"title":"a"}]`) }},
		{discordsim.AddReactions, 50013, func() answer { return f.call("PUT", pathOf(card)+"/reactions/✅/@me", "") }},
		{discordsim.CreatePublicThreads, 50013, func() answer { return f.openThread(card) }},
		{discordsim.SendMessagesInThreads, 50013, func() answer { return f.post(card.ID, `"content":"a"`) }},
	} {
		f.SetPermission(f.Channel(), c.Permission, false)
		c.try().is(403, c.code)
		f.SetPermission(f.Channel(), c.Permission, true)
		equal(t, c.try().status/100, 2)
	}
	f.call("GET", "/guilds/"+f.GuildID()+"/members/"+f.BotID(), "").is(200, 0)
	f.RemoveBot()
	f.call("GET", "/guilds/"+f.GuildID(), "").is(404, 10004)
}
