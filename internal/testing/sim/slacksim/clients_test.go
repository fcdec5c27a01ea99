package slacksim_test

import (
	"bytes"
	"context"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/slack-go/slack"
	"github.com/slack-go/slack/slackevents"
	"github.com/slack-go/slack/socketmode"

	"messrelay/internal/testing/sim"
	"messrelay/internal/testing/sim/slacksim"
)

func (w *world) client() *slack.Client {
	return slack.New(w.BotToken(), slack.OptionAPIURL(w.APIURL()), slack.OptionAppLevelToken(w.AppToken()))
}

func TestSlackGoCallsTheWebAPI(t *testing.T) {
	w := newWorld(t, slacksim.Options{})
	api, card := w.client(), w.card()

	self, err := api.AuthTest()
	must(t, err)
	equal(t, self.UserID, slacksim.BotUserID)
	person, err := api.GetUserInfo(w.ana.ID)
	must(t, err)
	equal(t, person.Profile.DisplayName, "Ana")
	users, err := api.GetUsers()
	must(t, err)
	equal(t, len(users), 2)
	group, err := api.GetUserGroupMembers(w.AddGroup(w.ana))
	must(t, err)
	equal(t, group, []string{w.ana.ID})

	direct, _, _, err := api.OpenConversation(&slack.OpenConversationParameters{Users: []string{w.ana.ID}})
	must(t, err)
	equal(t, direct.ID, w.DirectChannel(w.ana))
	w.Leave(w.AddChannel("elsewhere"), slacksim.BotUserID)
	all, _, err := api.GetConversations(&slack.GetConversationsParameters{})
	must(t, err)
	joined, _, err := api.GetConversationsForUser(&slack.GetConversationsForUserParameters{})
	must(t, err)
	equal(t, []int{len(all), len(joined)}, []int{2, 1})
	info, err := api.GetConversationInfo(&slack.GetConversationInfoInput{ChannelID: card.Channel})
	must(t, err)
	equal(t, info.IsMember, true)
	members, _, err := api.GetUsersInConversation(&slack.GetUsersInConversationParameters{ChannelID: card.Channel})
	must(t, err)
	equal(t, members, []string{slacksim.BotUserID, w.ana.ID})

	link, err := api.GetPermalink(&slack.PermalinkParameters{Channel: card.Channel, Ts: card.ID})
	must(t, err)
	equal(t, strings.HasSuffix(link, "/p"+strings.ReplaceAll(card.ID, ".", "")), true)
	_, err = api.PostEphemeral(card.Channel, w.ana.ID, slack.MsgOptionText("psst", false))
	must(t, err)
	equal(t, w.Private(w.ana)[0].Text, "psst")
	must(t, api.AddReaction("eyes", slack.NewRefToMessage(card.Channel, card.ID)))
	equal(t, w.Messages(card.Channel)[0].Reactions, []string{"👀"})
	_, err = api.UploadFileContext(w.ctx, slack.UploadFileParameters{
		Channel: card.Channel, ThreadTimestamp: card.ID, Filename: "a.txt", Content: "plan", FileSize: 4,
	})
	must(t, err)
	equal(t, w.Thread(card)[0].Files, []sim.File{{Name: "a.txt", Type: "text/plain", Data: []byte("plan")}})
	_, _, err = api.DeleteMessage(card.Channel, card.ID)
	must(t, err)
	equal(t, len(w.Messages(card.Channel)), 0)
}

func TestSlackGoReadsTheSocket(t *testing.T) {
	w := newWorld(t, slacksim.Options{})
	card := w.card()
	client := socketmode.New(w.client())
	go func() { _ = client.RunContext(w.ctx) }()
	must(t, w.Await(w.ctx, w.Connected))
	next := func() any {
		for {
			select {
			case e := <-client.Events:
				if e.Request != nil && e.Request.EnvelopeID != "" {
					must(t, client.Ack(*e.Request))
					return e.Data
				}
			case <-w.ctx.Done():
				t.Fatal("slack-go decoded no envelope")
			}
		}
	}

	w.Reply(w.ana, card, "shut 👍", photo)
	message := next().(slackevents.EventsAPIEvent).InnerEvent.Data.(*slackevents.MessageEvent)
	var file bytes.Buffer
	must(t, client.GetFile(message.Message.Files[0].URLPrivateDownload, &file))
	equal(t, file.Bytes(), photo.Data)

	wait := w.click(card, "Claim")
	equal(t, next().(slack.InteractionCallback).ActionCallback.BlockActions[0].Value, "r1")
	_, err := wait()
	must(t, err)
	wait = w.command("/mess")
	equal(t, next().(slack.SlashCommand).UserID, w.ana.ID)
	_, err = wait()
	must(t, err)
}

func TestBoltPostsACardAndReceivesAClick(t *testing.T) {
	const folder = "testdata/node"
	if _, err := exec.LookPath("node"); err != nil {
		t.Skip("needs Node.js")
	}
	if _, err := os.Stat(folder + "/node_modules"); err != nil {
		t.Skip("needs `npm ci` in " + folder)
	}
	w := newWorld(t, slacksim.Options{AckTimeout: waitLimit})
	running, stop := context.WithCancel(w.ctx)
	var output bytes.Buffer
	bot := exec.CommandContext(running, "node", "bot.js")
	bot.Dir, bot.Env, bot.Stdout, bot.Stderr = folder, append(os.Environ(), w.Env()...), &output, &output
	must(t, bot.Start())
	exited := make(chan error)
	go func() {
		err := bot.Wait()
		stop()
		exited <- err
	}()
	defer func() {
		stop()
		t.Logf("node ended with %v: %s", <-exited, &output)
	}()

	cards := func() []sim.Message { return w.Messages(w.Channel()) }
	must(t, w.Await(running, func() bool { return len(cards()) == 1 }))
	equal(t, cards()[0].Text, "Is the door shut?")
	_, err := w.Click(running, w.ana, cards()[0], "Claim")
	must(t, err)
	must(t, w.Await(running, func() bool { return cards()[0].Edits == 1 }))
	equal(t, cards()[0].Text, "@Ana claimed door-1")
}
