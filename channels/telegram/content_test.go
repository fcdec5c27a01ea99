package telegram_test

import (
	"encoding/json"
	"testing"

	"messrelay/channels"
	"messrelay/internal/testing/sim/telegramsim"
)

func part(kind channels.PartKind, text string) []channels.Part {
	return []channels.Part{{Kind: kind, Text: text}}
}

func quote(from, text string) []channels.Part {
	return []channels.Part{{Kind: channels.Quote, From: from, Text: text}}
}

func file(name string) []channels.File { return []channels.File{{Name: name, Source: "F"}} }

var contents = []struct {
	typed, fields string
	want          channels.Reply
}{
	{"👍 see the plan", `"entities": [{"type": "text_link", "offset": 7, "length": 8, "url": "https://example.org/p"}]`, channels.Reply{Text: "👍 see the plan (https://example.org/p)"}},
	{"yes\n!done\nno", `"entities": [{"type": "blockquote", "offset": 0, "length": 9}]`, channels.Reply{Text: "> yes\n> !done\nno"}},
	{"so yes then", `"entities": [{"type": "expandable_blockquote", "offset": 3, "length": 4}]`, channels.Reply{Text: "so \n> yes \nthen"}},
	{"yes", `"entities": [{"type": "strikethrough", "offset": 0, "length": 3}]`, channels.Reply{Text: "~~yes~~"}},
	{"> ls", `"entities": [{"type": "pre", "offset": 0, "length": 4, "language": "sh"}]`, channels.Reply{Text: "```sh\n> ls\n```"}},
	{"ok", `"entities": [{"type": "blockquote", "offset": 7, "length": 90}]`, channels.Reply{Text: "ok"}},
	{"/mess@other_bot away", ``, channels.Reply{Text: "/mess@other_bot away"}},

	{"yes", `"forward_origin": {"type": "user", "date": 1, "sender_user": {"id": 9, "first_name": "Bo", "last_name": "Li"}}`, channels.Reply{Parts: quote("Bo Li", "yes")}},
	{"/mess", `"forward_origin": {"type": "hidden_user", "date": 1, "sender_user_name": "Cy"}`, channels.Reply{Parts: quote("Cy", "/mess")}},
	{"!done", `"forward_origin": {"type": "channel", "date": 1, "message_id": 4, "chat": {"id": -9, "type": "channel", "title": "News"}}`, channels.Reply{Parts: quote("News", "!done")}},
	{"yes", `"via_bot": {"id": 8, "is_bot": true, "first_name": "Wiki", "username": "wiki"}`, channels.Reply{Parts: quote("@wiki", "yes")}},
	{"which?", `"quote": {"text": "the door", "position": 3, "is_manual": true}`, channels.Reply{Text: "which?", Parts: quote("", "the door")}},

	{"", `"voice": {"file_id": "F", "duration": 2}`, channels.Reply{Files: file("voice.ogg")}},
	{"", `"video_note": {"file_id": "F"}`, channels.Reply{Files: file("video.mp4")}},
	{"", `"video": {"file_id": "F", "file_name": "clip.mov"}`, channels.Reply{Files: file("clip.mov")}},
	{"", `"audio": {"file_id": "F", "file_name": "ruído.mp3"}`, channels.Reply{Files: file("ruído.mp3")}},
	{"", `"animation": {"file_id": "F"}, "document": {"file_id": "F", "file_name": "wave.mp4"}`, channels.Reply{Files: file("wave.mp4")}},
	{"", `"document": {"file_id": "F", "file_name": "door.heic", "thumbnail": {"file_id": "T"}}`, channels.Reply{Files: []channels.File{{Name: "door.heic", Source: "F", Thumbnail: "T"}}}},

	{"", `"location": {"latitude": 38.7, "longitude": -9.1, "horizontal_accuracy": 12}`, channels.Reply{Location: &channels.Location{Lat: 38.7, Lng: -9.1, Accuracy: 12}}},
	{"", `"location": {"latitude": 1, "longitude": 2}, "venue": {"title": "Depot", "address": "Quay 4"}`, channels.Reply{Location: &channels.Location{Lat: 1, Lng: 2}, Parts: part(channels.Caption, "Depot\nQuay 4")}},
	{"", `"contact": {"first_name": "Plumber", "phone_number": "+15550100"}`, channels.Reply{Parts: part(channels.Contact, "Plumber\n+15550100")}},
	{"", `"sticker": {"file_id": "F", "emoji": "👍"}`, channels.Reply{Parts: part(channels.Sticker, "👍")}},
	{"", `"dice": {"emoji": "🎲", "value": 4}`, channels.Reply{Parts: part(channels.Sticker, "🎲 4")}},
	{"", `"poll": {"question": "When?", "options": [{"text": "Now"}, {"text": "Later"}]}`, channels.Reply{Parts: part(channels.Poll, "When?\n- Now\n- Later")}},
	{"", `"checklist": {"title": "Shop", "tasks": [{"id": 1, "text": "milk", "completion_date": 5}, {"id": 2, "text": "rice"}]}`, channels.Reply{Parts: part(channels.Checklist, "Shop\n[x] milk\n[ ] rice")}},
	{"", `"story": {"id": 1, "chat": {"id": 9, "type": "private"}}`, channels.Reply{Parts: part(channels.Unreadable, "a story")}},
}

func (f *fixture) fields(object string) (all telegramsim.Fields) {
	f.Helper()
	must(f.T, json.Unmarshal([]byte("{"+object+"}"), &all))
	return all
}

func TestWhateverAMessageHoldsIsHeard(t *testing.T) {
	f := newFixture(t)
	f.run()
	_, card := f.card(f.Channel())
	for _, c := range contents {
		f.ReplyWith(f.ana, card, c.typed, f.fields(c.fields))
		got := next(f, f.relay.Replies)
		equal(t, c.fields, channels.Reply{Text: got.Text, Parts: got.Parts, Files: got.Files, Location: got.Location}, c.want)
	}
}

func TestOnlyPeopleAndTheirChangesAreHeard(t *testing.T) {
	f := newFixture(t)
	f.run()
	_, card := f.card(f.Channel())
	f.ReplyWith(f.ana, card, "yes", f.fields(`"from": {"id": 8, "is_bot": true, "first_name": "Other"}`))
	f.ReplyWith(f.ana, card, "yes", f.fields(`"from": {"id": 1087968824, "is_bot": true, "first_name": "Group"}, "sender_chat": {"id": -5, "type": "supergroup", "title": "Home"}`))
	equal(t, "an anonymous admin", next(f, f.relay.Replies).Who, channels.Person{ID: "-5", Name: "Home", Outsider: true})

	moving := f.ReplyWith(f.ana, card, "", f.fields(`"location": {"latitude": 1, "longitude": 2, "live_period": 900}`))
	f.Edit(moving, "")
	typed := f.Reply(f.ana, card, "5 mg")
	for _, text := range []string{"5 mg", "6 mg", "7 mg"} {
		f.Edit(typed, text)
	}
	next(f, f.relay.Replies)
	next(f, f.relay.Replies)
	first, second := next(f, f.relay.Replies), next(f, f.relay.Replies)
	equal(t, "edits", []any{first.Text, second.Text, second.Edited.After(first.Edited)}, []any{"6 mg", "7 mg", true})
}
