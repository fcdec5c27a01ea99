package slack

import (
	"context"
	"testing"

	"messrelay/channels"
	"messrelay/channels/internal/channeltest"
	"messrelay/internal/secret"
	"messrelay/internal/testing/sim/slacksim"
)

// Slack sends again whatever is not answered, and takes a second answer for a mistake.
func FuzzEvents(f *testing.F) {
	control := channels.ControlID("key", channels.Choice{Action: channels.ActAnswer})
	for _, seed := range []string{
		`{"event":{"type":"message","channel":"C1","user":"U1","ts":"2.1","thread_ts":"1.1","text":"<@U2> <#C1|a> <!date^1^x|b> <http://a|b> :+1: &lt;","files":[{"id":"F1","url_private":"u"}]}}`,
		`{"event":{"type":"message","subtype":"message_changed","channel":"D1","message":{"user":"U1","text":"b","edited":{"ts":"3"}},"previous_message":{"text":"a"}}}`,
		`{"event":{"type":"app_home_opened","tab":"home","user":"U1"},"user_id":"U1","channel_id":"C1"}`,
		`{"type":"block_actions","user":{"id":"U1"},"container":{"channel_id":"C1"},"actions":[{"value":"` + control + `"}]}`,
		`{"type":"view_submission","user":{"id":"U1"},"view":{"callback_id":"` + control + `","private_metadata":"C1 1.1","state":{"values":{"text":{"text":{"value":"a"}}}}}}`,
	} {
		f.Add(seed)
	}
	server := slacksim.New(f, slacksim.Options{})
	f.Fuzz(func(t *testing.T, payload string) {
		p, err := New(Options{BotToken: secret.New(server.BotToken()), AppToken: secret.New(server.AppToken()), APIURL: server.APIURL()})
		if err != nil {
			t.Fatal(err)
		}
		p.self.Store(&identity{User: slacksim.BotUserID, Bot: slacksim.BotID, Team: slacksim.TeamID})
		// With its context ended, the adapter asks Slack nothing.
		ctx, stop := context.WithCancelCause(t.Context())
		stop(nil)
		heard := channeltest.NewRecorder()
		r := &receiver{app: p.app, handler: heard, stop: stop, queues: queues{waiting: map[string][]func(){}}}

		answers := make(chan bool, 10)
		for _, kind := range []string{interactionDelivery, commandDelivery, eventDelivery} {
			r.route(ctx, delivery{kind: kind, payload: []byte(payload), ack: func(any) { answers <- true }, refuse: func() { answers <- false }})
		}
		r.tasks.Wait()
		if len(answers) != 3 {
			t.Errorf("three deliveries got %d answers", len(answers))
		}
		for range len(heard.Replies) {
			if reply := <-heard.Replies; reply.Who.ID == "" || reply.Who.ID == slacksim.BotUserID || (reply.Root == "" && !reply.ToBot) {
				t.Errorf("a reply by nobody, or to nothing: %+v", reply)
			}
		}
	})
}
