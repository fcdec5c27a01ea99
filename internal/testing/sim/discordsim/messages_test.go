package discordsim_test

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/bwmarrin/discordgo"
	"github.com/jonboulle/clockwork"

	"messrelay/internal/testing/sim"
	"messrelay/internal/testing/sim/discordsim"
)

// text is a string of n code points, each two UTF-16 units and four bytes long.
func text(n int) string { return `"` + strings.Repeat("🚪", n) + `"` }

// times lists an item n times, with # standing for its index.
func times(n int, item string) string {
	items := make([]string, n)
	for i := range items {
		items[i] = strings.ReplaceAll(item, "#", fmt.Sprint(i))
	}
	return strings.Join(items, ",")
}

func TestEachLimitIsExact(t *testing.T) {
	const (
		button = `{"type":2,"style":1,"label":"b","custom_id":"b#"}`
		inRow  = `"components":[{"type":1,"components":[%s]}]`
	)
	repeated := func(item string) func(int) string { return func(n int) string { return times(n, item) } }
	row := func(inner string) string { return fmt.Sprintf(inRow, inner) }
	for _, c := range []struct {
		path, format string
		fill         func(int) string
		limit        int
	}{
		{"content", `"content":%s`, text, 2000},
		{"nonce", `"content":"a","nonce":%s`, text, 25},
		{"embeds", `"embeds":[%s]`, repeated(`{"title":"a"}`), 10},
		{"embeds.0.title", `"embeds":[{"title":%s}]`, text, 256},
		{"embeds.0.description", `"embeds":[{"description":%s}]`, text, 4096},
		{"embeds.0.footer.text", `"embeds":[{"footer":{"text":%s}}]`, text, 2048},
		{"embeds.0.author.name", `"embeds":[{"author":{"name":%s}}]`, text, 256},
		{"embeds.0.fields", `"embeds":[{"fields":[%s]}]`, repeated(`{"name":"a","value":"b"}`), 25},
		{"fields.0.name", `"embeds":[{"fields":[{"value":"a","name":%s}]}]`, text, 256},
		{"fields.0.value", `"embeds":[{"fields":[{"name":"a","value":%s}]}]`, text, 1024},
		{"embeds", `"embeds":[{"description":` + text(4000) + `},{"description":%s}]`, text, 2000},
		{"components", `"components":[%s]`, repeated(`{"type":1,"components":[` + button + `]}`), 5},
		{"components", `"flags":32768,"components":[%s]`, repeated(`{"type":10,"content":"a"}`), 40},
		{"components.0.components", inRow, repeated(button), 5},
		{"label", row(`{"type":2,"style":1,"custom_id":"a","label":%s}`), text, 80},
		{"custom_id", row(`{"type":2,"style":1,"label":"a","custom_id":%s}`), text, 100},
		{"options", row(`{"type":3,"custom_id":"a","options":[%s]}`), repeated(`{"label":"a","value":"#"}`), 25},
		{"options.0.label", row(`{"type":3,"custom_id":"a","options":[{"value":"a","label":%s}]}`), text, 100},
		{"allowed_mentions.users", `"content":"a","allowed_mentions":{"users":[%s]}`, repeated(`"1#"`), 100},
	} {
		t.Run(c.path, func(t *testing.T) {
			f := start(t, discordsim.Options{})
			f.post(f.Channel(), fmt.Sprintf(c.format, c.fill(c.limit))).is(200, 0)
			equal(t, f.Violations(), nil)
			f.post(f.Channel(), fmt.Sprintf(c.format, c.fill(c.limit+1))).is(400, 50035)
			f.violated(c.path + ": must")
			equal(t, len(f.Messages(f.Channel())), 1)
		})
	}
}

func TestMalformedMessagesAreRefused(t *testing.T) {
	f := start(t, discordsim.Options{})
	row := func(inner string) string { return `"components":[{"type":1,"components":[` + inner + `]}]` }
	for fields, violation := range map[string]string{
		`"content":5`:   "cannot unmarshal",
		`"embeds":[{}]`: "description: is required",
		`"embeds":[{"fields":[{"name":"a","value":" "}]}]`:                                  "value: is required",
		`"content":"a","allowed_mentions":{"parse":["users"],"users":["1"]}`:                "exclude each other",
		`"content":"a","flags":32768`:                                                       "no content",
		`"content":"a","attachments":[{"id":"0"}]`:                                          "no uploaded file",
		`"components":[{"type":10,"content":"a"}]`:                                          "type: must be one of",
		row(`{"type":2,"style":1,"label":"a"}`):                                             "custom_id: is required",
		row(times(2, `{"type":2,"style":1,"label":"a","custom_id":"a"}`)):                   "used twice",
		row(`{"type":2,"style":1,"custom_id":"a","emoji":{"name":"eyes"}}`):                 "not an emoji",
		row(`{"type":2,"style":5,"label":"a","custom_id":"a","url":"https://example.org"}`): "never both",
	} {
		f.post(f.Channel(), fields).is(400, 50035)
		f.violated(violation)
	}
	f.post(f.Channel(), `"content":" \n"`).is(400, 50006)
	f.violated("empty")
	equal(t, f.Messages(f.Channel()), nil)
}

func TestMalformedRequestsAreRefused(t *testing.T) {
	f := start(t, discordsim.Options{})
	path, good := "/channels/"+f.Channel()+"/messages", f.wellMade(`"content":"a"`)
	f.call("POST", path, good, "User-Agent", "Go").is(403, 40333)
	f.violated("User-Agent")
	f.call("POST", path, good, "Content-Type", "text/plain").is(400, 50035)
	f.violated("Content-Type")
	f.call("POST", path, "{").is(400, 50109)
	f.violated("not JSON")
	f.call("GET", "/nowhere", "").is(404, 0)
	f.violated("no such route")
	for _, query := range []string{"limit=0", "limit=101", "before=1&after=1", "after="} {
		f.call("GET", path+"?"+query, "").is(400, 50035)
		f.violated("must be")
	}
	f.call("PATCH", pathOf(f.Post(f.ana, f.Channel(), "mine")), `{"content":"a"}`).is(403, 50005)
	f.violated("someone else's")

	// An operator's mistakes are refused too, but are not the bot's fault.
	f.call("POST", path, good, "Authorization", f.Token()).is(401, 0)
	f.post("123", `"content":"a"`).is(404, 10003)
	f.call("GET", path+"/123", "").is(404, 10008)
}

func TestBadPracticePassesButIsRecorded(t *testing.T) {
	f := start(t, discordsim.Options{})
	path := "/channels/" + f.Channel() + "/messages"
	f.call("POST", path, `{"content":"@everyone","nonce":1,"enforce_nonce":true}`).is(200, 0)
	f.violated("no allowed_mentions")
	card := f.Messages(f.Channel())[0]
	equal(t, card.Pings, []string{"everyone"})
	f.call("PATCH", pathOf(card), `{"content":"b"}`).is(200, 0)
	f.violated("no allowed_mentions")
	f.call("POST", path, `{"content":"a","nonce":"x",`+quiet+`}`).is(200, 0)
	f.violated("no enforced nonce")
}

// endingTest stands in for a test whose failure is expected.
type endingTest struct {
	testing.TB
	end    func()
	errors int
}

func (e *endingTest) Cleanup(end func())    { e.end = end }
func (e *endingTest) Errorf(string, ...any) { e.errors++ }

func TestUntakenViolationsFailTheTest(t *testing.T) {
	inner := &endingTest{TB: t}
	f := &fixture{Server: discordsim.New(inner, discordsim.Options{}), t: t, ctx: t.Context()}
	f.post(f.Channel(), `"content":""`).is(400, 50006)
	inner.end()
	equal(t, inner.errors, 1)
}

func TestRequestsAreCheckedAgainstOpenAPI(t *testing.T) {
	if os.Getenv("MESS_TEST_SHARED") == "" {
		t.Skip("needs MESS_TEST_SHARED")
	}
	f := start(t, discordsim.Options{})
	f.post(f.Channel(), `"content":"a","tts":"yes"`).is(200, 0)
	f.violated("/tts")
	f.history(f.Channel(), "since=1")
	f.violated(`no query parameter "since"`)
}

func TestNonceMakesARepeatHarmlessForAWhile(t *testing.T) {
	clock := clockwork.NewFakeClock()
	f := start(t, discordsim.Options{Clock: clock})
	const fields = `"content":"a","nonce":"same"`
	card := f.card(fields)
	created, err := discordgo.SnowflakeTimestamp(card.ID)
	f.must(err)
	equal(t, created.UnixMilli(), clock.Now().UnixMilli())
	equal(t, f.post(f.Channel(), fields).ID, card.ID)
	equal(t, f.history(f.Channel(), "")[0].Nonce, "")
	f.Delete(card)
	f.post(f.Channel(), fields).is(404, 10008)
	clock.Advance(5 * time.Minute)
	f.post(f.Channel(), fields).is(200, 0)
}

func TestHistoryPagesAreNearestTheCursorAndNewestFirst(t *testing.T) {
	f := start(t, discordsim.Options{})
	var ids []string
	for i := range 6 {
		ids = append(ids, f.Post(f.ana, f.Channel(), fmt.Sprint(i)).ID)
	}
	for query, want := range map[string]string{
		"limit=2": "54", "limit=2&after=0": "10", "limit=2&after=" + ids[1]: "32", "after=" + ids[5]: "",
		"limit=2&before=" + ids[4]: "32", "before=" + ids[1]: "0", "limit=3&around=" + ids[2]: "321",
	} {
		got := ""
		for _, m := range f.history(f.Channel(), query) {
			got += m.Content
		}
		equal(t, query+" "+got, query+" "+want)
	}
	f.SetPermission(f.Channel(), discordsim.ReadMessageHistory, false)
	equal(t, len(f.history(f.Channel(), "")), 0)
}

func TestReadersSeeRenderedText(t *testing.T) {
	f := start(t, discordsim.Options{})
	const target = "https://example.org/x"
	for _, c := range []struct {
		written, seen string
		hidden        []string
	}{
		{`a\_b \\ \<c> \d`, `a_b \ <c> \d`, nil},
		{"[bank](" + target + ")", "bank", []string{target}},
		{"[bank](<" + target + "> \"title\")", "bank", []string{target}},
		{`\[bank\](` + target + ")", "[bank](" + target + ")", nil},
		{`\\[bank](` + target + ")", `\bank`, []string{target}},
		{"`[a](" + target + `) \_` + "`", "`[a](" + target + `) \_` + "`", nil},
		{target + `\_y`, target + `\_y`, nil},
		{"<" + target + `>\_y`, target + "_y", nil},
	} {
		quoted, _ := json.Marshal(c.written)
		card := f.card(`"embeds":[{"footer":{"text":"\\_"},"description":` + string(quoted) + `}]`)
		equal(t, card.Text, c.seen+"\n\\_")
		equal(t, card.HiddenLinks, c.hidden)
	}
}

func TestCodeEndsWhereDiscordEndsIt(t *testing.T) {
	f := start(t, discordsim.Options{})
	const link = "[a](https://a.example)"
	for written, code := range map[string][]string{
		"```go\n\nx ``` " + link + "\n```": {"x "},
		"**bold `** " + link + "`":         nil,
	} {
		quoted, _ := json.Marshal(written)
		card := f.card(`"content":` + string(quoted) + `,"allowed_mentions":{"parse":[]}`)
		equal(t, card.Code, code)
		equal(t, card.HiddenLinks, []string{"https://a.example"})
	}
}

func TestPingsNeedBothTheTextAndTheAllowance(t *testing.T) {
	f := start(t, discordsim.Options{})
	ben, crew := f.AddPerson("Ben"), f.AddRole("crew", f.ana)
	content := fmt.Sprintf(`"content":"<@%s> <@&%s> @here","embeds":[{"title":"<@%s>"}],"allowed_mentions":`, f.ana.ID, crew, ben.ID)
	equal(t, f.card(content+`{"parse":[]}`).Pings, nil)
	equal(t, f.card(content+`{"parse":["users","roles","everyone"]}`).Pings, []string{f.ana.ID, crew, "everyone"})
	equal(t, f.card(content+fmt.Sprintf(`{"users":[%q],"roles":[%q]}`, ben.ID, crew)).Pings, []string{crew})
}

func TestReactionsMustBeEmoji(t *testing.T) {
	f := start(t, discordsim.Options{})
	card := f.card(`"content":"a"`)
	good := []string{"👍🏽", "✅", "⚠️", "⚠", "⏳", "❌", "✔️", "1️⃣"}
	for _, name := range good {
		f.call("PUT", pathOf(card)+"/reactions/"+name+"/@me", "").is(204, 0)
	}
	for _, name := range []string{"eyes", "a", "門", "✓", "→", "✅✅"} {
		f.call("PUT", pathOf(card)+"/reactions/"+name+"/@me", "").is(400, 10014)
		f.violated("not an emoji")
	}
	equal(t, f.Messages(f.Channel())[0].Reactions, good)
}

func TestDiscordgoPayloadsAreAccepted(t *testing.T) {
	f := start(t, discordsim.Options{})
	upload := func(size int) answer {
		body := struct {
			discordgo.MessageSend
			Nonce   int  `json:"nonce"`
			Enforce bool `json:"enforce_nonce"`
		}{discordgo.MessageSend{AllowedMentions: &discordgo.MessageAllowedMentions{}}, size, true}
		file := &discordgo.File{Name: "a b.txt", ContentType: "text/plain", Reader: strings.NewReader(strings.Repeat("x", size))}
		contentType, data, err := discordgo.MultipartBodyWithJSON(body, []*discordgo.File{file})
		f.must(err)
		return f.call("POST", "/channels/"+f.Channel()+"/messages", string(data), "Content-Type", contentType)
	}
	id := upload(2).is(200, 0).ID
	edit := discordgo.NewMessageEdit(f.Channel(), id).SetContent("edited")
	edit.AllowedMentions = &discordgo.MessageAllowedMentions{}
	body, err := json.Marshal(edit)
	f.must(err)
	var decoded discordgo.Message
	f.must(json.Unmarshal(f.call("PATCH", pathOf(f.Messages(f.Channel())[0]), string(body)).is(200, 0).body, &decoded))
	equal(t, decoded.Content, "edited")
	equal(t, f.Messages(f.Channel())[0].Files, []sim.File{{Name: "a b.txt", Type: "text/plain", Data: []byte("xx")}})
	equal(t, f.Violations(), nil)

	upload(10<<20+1).is(413, 40005)
	f.violated("over 10 MiB")
}

func TestFileLinksAreSignedAndExpire(t *testing.T) {
	clock := clockwork.NewFakeClock()
	f := start(t, discordsim.Options{Clock: clock})
	m := f.Post(f.ana, f.Channel(), "", photo)
	fresh := func() string { return f.call("GET", pathOf(m), "").Attachments[0].URL }
	link := fresh()
	equal(t, f.fetch("GET", link, "").is(200, 0).body, photo.Data)
	unsigned, _, _ := strings.Cut(link, "?")
	f.fetch("GET", unsigned, "").is(404, 0)
	f.fetch("GET", strings.Replace(link, "ex=", "ex=1", 1), "").is(404, 0)
	f.fetch("GET", link, "", "Authorization", "Bot "+f.Token()).is(200, 0)
	f.violated("token was sent to the file host")
	for _, expire := range []func(){f.ExpireLinks, func() { clock.Advance(24 * time.Hour) }} {
		expire()
		f.fetch("GET", link, "").is(404, 0)
		link = fresh()
		f.fetch("GET", link, "").is(200, 0)
	}
}

func TestIncomingWebhooksHaveNoButtons(t *testing.T) {
	f := start(t, discordsim.Options{})
	path := strings.TrimPrefix(f.AddWebhook(f.Channel()), f.APIURL())
	f.call("POST", path, `{"content":"a",`+quiet+`}`).is(204, 0)
	equal(t, f.call("POST", path+"?wait=true", `{"content":"b",`+quiet+`}`).Content, "b")
	f.call("POST", path+"x", `{"content":"a",`+quiet+`}`).is(401, 50027)
	f.call("POST", path, `{`+claimRow+`,`+quiet+`}`).is(400, 50035)
	f.violated("interactive")
}
