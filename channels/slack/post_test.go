package slack_test

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httptrace"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"messrelay/channels"
	"messrelay/channels/slack"
	"messrelay/internal/testing/sim/slacksim"
)

func TestACardCostsOneCallOnAKeptConnection(t *testing.T) {
	o := newOffice(t, socketOptions)
	var calls, dials atomic.Int32
	ctx := httptrace.WithClientTrace(o.ctx, &httptrace.ClientTrace{
		GotConn:      func(httptrace.GotConnInfo) { calls.Add(1) },
		ConnectStart: func(_, _ string) { dials.Add(1) },
	})
	card := sampleCard("card1")
	card.Body = strings.Repeat("long ", 490) // so that the answer comes in chunks
	for range 5 {
		_, err := o.bot.PostCard(ctx, o.chat.Channel(), card)
		must(t, err)
	}
	equal(t, "calls", calls.Load(), 5)
	equal(t, "connections", dials.Load(), 1)
}

func TestAnswersAreClassified(t *testing.T) {
	for answer, want := range map[string]channels.Failure{
		`{"ok":false,"error":"ratelimited"}`:         channels.RateLimited,
		`{"ok":false,"error":"service_unavailable"}`: channels.Temporary,
		`{"ok":false,"error":"internal_error"}`:      channels.Uncertain,
		`{"ok":false,"error":"invalid_blocks"}`:      channels.Rejected,
		`{"ok":false,"error":"msg_blocks_too_long"}`: channels.Rejected,
		`{"ok":false,"error":"token_revoked"}`:       channels.Broken,
		`{"ok":false,"error":"TOKEN"}`:               channels.Broken,
		`{"ok":false}`:                               channels.Uncertain,
		`<html>Sign in to the hotel's Wi-Fi`:         channels.Uncertain,
	} {
		o, _ := officeAt(t, func(w http.ResponseWriter, r *http.Request) {
			_, _ = io.WriteString(w, strings.Replace(answer, "TOKEN", r.FormValue("token"), 1))
		})
		_, err := o.bot.PostCard(o.ctx, "C1", sampleCard("card1"))
		o.fails(err, want, "C1")
	}
}

func TestAPostThatNeverLeftIsNotUncertain(t *testing.T) {
	stopped := httptest.NewServer(http.NotFoundHandler())
	o := newOffice(t, func(chat *slacksim.Server) slack.Options {
		opts := socketOptions(chat)
		opts.APIURL = stopped.URL
		return opts
	})
	stopped.Close()
	_, err := o.bot.PostCard(o.ctx, "C1", sampleCard("card1"))
	o.fails(err, channels.Temporary, "cannot be reached")
}

func TestMentionsPingButTheirIDsCarryNoMarkup(t *testing.T) {
	o := newOffice(t, socketOptions)
	group := o.chat.AddGroup(o.ana)
	card := sampleCard("card1")
	card.Mentions = []channels.Mention{{Kind: channels.MentionRole, ID: group}, {Kind: channels.MentionUser, ID: "U1> <!channel"}}
	_, err := o.bot.PostCard(o.ctx, o.chat.Channel(), card)
	must(t, err)
	card.Mentions = []channels.Mention{{Kind: channels.MentionEveryone}}
	_, err = o.bot.PostCard(o.ctx, o.chat.Channel(), card)
	must(t, err)

	shown := o.chat.Messages(o.chat.Channel())
	equal(t, "pings", [][]string{shown[0].Pings, shown[1].Pings}, [][]string{{group}, {"everyone"}})
}

func TestARemarkForSomeoneWhoLeftPingsOnlyThem(t *testing.T) {
	o := newOffice(t, socketOptions)
	post, card := o.post()
	o.chat.Leave(post.Channel, o.ana.ID)
	must(t, o.bot.Say(o.ctx, post, channels.Remark{Key: "remark1", Text: "Ben has this one", OnlyFor: o.ana.ID}))
	equal(t, "pings", o.chat.Thread(card)[0].Pings, []string{o.ana.ID})
}

func TestPreviewShowsAFittedCardWithLinksAndLocalTimes(t *testing.T) {
	card := sampleCard("card1")
	card.Body = "Compare (https://example.org/a_(b)?c=1), then " + strings.Repeat("wait ", 5000)
	card.Fields = []channels.Field{{Name: "Due", Value: "noon UTC", Time: time.Unix(1800000000, 0)}}
	preview, err := slack.Preview(card)
	must(t, err)
	equal(t, "valid", json.Valid(preview), true)
	equal(t, "cut", len(preview) < 6000, true)
	says(t, string(preview), `"url": "https://example.org/a_(b)?c=1"`, `"timestamp": 1800000000`, `"fallback": "noon UTC"`, `"key": "card1"`)
}
