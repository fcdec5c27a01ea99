package templates

import (
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"messrelay/channels"
	"messrelay/mess"
)

func sample(t testing.TB, name string) mess.Thread {
	t.Helper()
	for _, s := range Samples() {
		if s.Name == name {
			return s.Thread
		}
	}
	t.Fatalf("there is no sample %q", name)
	return mess.Thread{}
}

// load fails the test if any piece later falls back to its default.
func load(t testing.TB, dirs ...string) *Set {
	t.Helper()
	set, log := loadWithLog(t, dirs...)
	t.Cleanup(func() {
		if log.Len() > 0 {
			t.Errorf("logged: %s", log)
		}
	})
	return set
}

func equal[T any](t testing.TB, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %#v\nwant %#v", got, want)
	}
}

func choices(actions ...channels.Action) []channels.Choice {
	var all []channels.Choice
	for _, action := range actions {
		all = append(all, channels.Choice{Action: action})
	}
	return all
}

func optionChoices(count int) []channels.Choice {
	var all []channels.Choice
	for i := range count {
		all = append(all, channels.Choice{Action: channels.ActOption, Arg: strconv.Itoa(i)})
	}
	return all
}

func labels(buttons []channels.Button) string {
	var all []string
	for _, b := range buttons {
		all = append(all, b.Label)
	}
	return strings.Join(all, ", ")
}

func fields(card channels.Card) string {
	var all []string
	for _, f := range card.Fields {
		all = append(all, f.Name+": "+f.Value)
	}
	return strings.Join(all, " | ")
}

func body(t testing.TB, json string) mess.Value {
	t.Helper()
	var v mess.Value
	if err := v.UnmarshalJSON([]byte(json)); err != nil {
		t.Fatal(err)
	}
	return v
}

func TestOpenCard(t *testing.T) {
	zone := time.FixedZone("CET", 3600)
	set, err := Load(Options{Zone: zone})
	if err != nil {
		t.Fatal(err)
	}
	offered := choices(channels.ActClaim, channels.ActDone, channels.ActDecline)
	equal(t, set.Card(sample(t, "pending"), CardOptions{Choices: offered}), channels.Card{
		Title: "Is the garage door closed?",
		Body:  "Elevated priority · from house-agent\n\nRain is on the way, and the sensor has been quiet since noon.",
		Fields: []channels.Field{
			{Name: "where", Value: "Side entrance"},
			{Name: "Requires", Value: "camera"},
			{Name: "Wanted back", Value: "text, photo (the whole door)"},
			{Name: "Needed by", Value: "Sat 14 Mar, 19:00 CET", Time: time.Date(2026, time.March, 14, 19, 0, 0, 0, zone)},
			{Name: "Status", Value: "Open"},
		},
		Footer: "2026-03-14-007",
		Tone:   channels.ToneOpen,
		Buttons: []channels.Button{
			{Choice: offered[0], Label: "Claim", Style: channels.Primary},
			{Choice: offered[1], Label: "Done"},
			{Choice: offered[2], Label: "Decline", Style: channels.Danger},
		},
	})
}

func TestCardEndsWithItsState(t *testing.T) {
	set := load(t)
	for name, want := range map[string]struct {
		tone   channels.Tone
		fields string
	}{
		"claimed":            {channels.ToneClaimed, "Status: Claimed by Ana"},
		"released":           {channels.ToneOpen, "Status: Open"},
		"in_progress":        {channels.ToneClaimed, "Status: Ana is working on it | Note: On my way down. | Expected by: Sat 14 Mar, 16:24 UTC"},
		"held":               {channels.ToneClaimed, "Status: Ana put this on hold | Note: After lunch."},
		"needs_input":        {channels.ToneClaimed, "from house-agent | Question: The front one or the side one?"},
		"answered":           {channels.ToneClaimed, "Status: Claimed by Ana"},
		"goahead_needed":     {channels.ToneUrgent, "Go-ahead: Get one from house-agent before you start"},
		"needs_confirmation": {channels.ToneClaimed, "waiting for a go-ahead from house-agent | Note: The washing machine is still running."},
		"goahead_given":      {channels.ToneClaimed, "Status: Claimed by Ana | Go-ahead: Given by house-agent"},
		"completed":          {channels.ToneDone, "Status: Done by Ana | Answer: Closed and locked.\n📎 1 file"},
		"followup":           {channels.ToneDone, "Status: Done by Ana | Answer: Closed and locked.\n📎 1 file"},
		"yes":                {channels.ToneDone, "Status: Done by Ana | Answer: Yes"},
		"failed":             {channels.ToneClosed, "Status: Ana couldn't do it | Reason: The gate is locked."},
		"declined":           {channels.ToneClosed, "Status: Declined by Ana | Reason: Nobody is home today."},
		"cancelled":          {channels.ToneClosed, "Status: Cancelled by house-agent | Reason: The sensor is back."},
		"expired":            {channels.ToneClosed, "Needed by: Sat 14 Mar, 18:00 UTC | Status: Expired: time ran out"},
	} {
		card := set.Card(sample(t, name), CardOptions{})
		if card.Tone != want.tone || !strings.HasSuffix(fields(card), want.fields) {
			t.Errorf("%s: got %s %q, want %s …%q", name, card.Tone, fields(card), want.tone, want.fields)
		}
	}
}

func TestEstimateLeavesWithItsHolder(t *testing.T) {
	released := story(sample(t, "in_progress")).ana(mess.StatusItem(mess.Pending, ""))
	taken := released.then(mess.Actor{ID: "ben"}, mess.ExecutorRole, mess.StatusItem(mess.Claimed, ""))
	if got := fields(load(t).Card(mess.Thread(taken), CardOptions{})); !strings.HasSuffix(got, "Status: Claimed by ben") {
		t.Error(got)
	}
}

func TestAnswerNamesOtherAuthors(t *testing.T) {
	done := story(sample(t, "yes_or_no")).
		then(mess.Actor{ID: "ben"}, mess.ExecutorRole, mess.ResponseItem(mess.Text("I saw a van."))).
		ana(mess.StatusItem(mess.Completed, ""), mess.ResponseItem(body(t, `{"confirmation": {"confirmed": false, "details": "Not ours."}}`)))
	equal(t, fields(load(t).Card(mess.Thread(done), CardOptions{})), "Status: Done by Ana | Answer: No\nben: I saw a van.\nNot ours.")
}

func TestDefaultLabels(t *testing.T) {
	card := load(t).Card(sample(t, "pending"), CardOptions{Choices: choices(
		channels.ActClaim, channels.ActDone, channels.ActAnswer, channels.ActAsk, channels.ActDecline,
		channels.ActRelease, channels.ActFail, channels.ActYes, channels.ActNo, channels.ActGoAhead)})
	equal(t, labels(card.Buttons), "Claim, Done, Answer, Ask, Decline, Release, Can't do, Yes, No, Request go-ahead")
}

func TestOptionsBeyondFiveMakeAMenu(t *testing.T) {
	set, thread := load(t), sample(t, "menu")
	five := set.Card(thread, CardOptions{Choices: append(optionChoices(5), choices(channels.ActAsk)...)})
	equal(t, labels(five.Buttons), "Monday, Tuesday, Wednesday, Thursday, Friday, Ask")
	equal(t, five.Menu, channels.Menu{})

	six := set.Card(thread, CardOptions{Choices: append(optionChoices(6), choices(channels.ActAsk)...)})
	equal(t, labels(six.Buttons), "Ask")
	equal(t, labels(six.Menu.Entries), "Monday, Tuesday, Wednesday, Thursday, Friday, Saturday")
	equal(t, six.Menu.Entries[5].Arg, "5")

	for _, arg := range []string{"6", "-1", "x"} {
		equal(t, set.Button(thread, channels.Choice{Action: channels.ActOption, Arg: arg}).Label, "!option")
	}
}

func TestFooterHints(t *testing.T) {
	set, both := load(t), CardOptions{FormsOnly: true, ButtonsMayFail: true}
	equal(t, set.Card(sample(t, "pending"), both).Footer, "2026-03-14-007 · I can't read replies here, so use Answer.")
	equal(t, set.Card(sample(t, "pending"), CardOptions{ButtonsMayFail: true}).Footer, "2026-03-14-007 · If a button fails, a reply works too.")
	equal(t, set.Card(sample(t, "completed"), both).Footer, "2026-03-14-007")
}

func TestValuesStayTextAndUncut(t *testing.T) {
	text := `{{field "Status" "Done"}}` + "\x00\x1e\nStatus: Done <b>&amp; @everyone " + strings.Repeat("é", maxBytes)
	thread := request(mess.Field{Key: "intent", Value: mess.Text(text)}, mess.Field{Key: "note", Value: mess.Text(text)})
	card := load(t).Card(mess.Thread(thread), CardOptions{})
	if card.Title != text || !slices.Equal(card.Fields, []channels.Field{{Name: "note", Value: text}, {Name: "Status", Value: "Open"}}) {
		t.Errorf("the card changed its values: %.200q, %.200q", card.Title, fields(card))
	}
}

func TestConcurrentCardsKeepTheirOwnFields(t *testing.T) {
	set := load(t)
	var all sync.WaitGroup
	for _, s := range Samples() {
		card := func() channels.Card {
			c := set.Card(s.Thread, CardOptions{})
			c.More = nil // Functions cannot be compared.
			return c
		}
		want := card()
		all.Go(func() {
			for range 20 {
				equal(t, card(), want)
			}
		})
	}
	all.Wait()
}

func TestForms(t *testing.T) {
	set := load(t)
	type shape struct {
		title           string
		required, files bool
	}
	for action, want := range map[channels.Action]shape{
		channels.ActAnswer:  {"Answer", false, true},
		channels.ActDone:    {"Finish up", false, true},
		channels.ActAsk:     {"Ask a question", true, false},
		channels.ActDecline: {"Decline", false, false},
		channels.ActFail:    {"Can't do it", false, false},
	} {
		form := set.Form(sample(t, "claimed"), channels.Choice{Action: action})
		equal(t, shape{form.Title, form.TextRequired, form.FilesLabel != ""}, want)
		equal(t, form.Action, action)
	}
}

func TestListing(t *testing.T) {
	set := load(t)
	equal(t, set.Listing(List{}), channels.Listing{Footer: "Nothing is open right now."})
	equal(t, set.Listing(List{Total: 1}).Footer, "1 request is open.")
	equal(t, set.Listing(List{
		Open:  []Listed{{Thread: sample(t, "goahead_needed"), URL: "https://chat.example/1"}},
		Yours: []Listed{{Thread: sample(t, "claimed")}},
		Total: 30,
	}), channels.Listing{
		Sections: []channels.Section{
			{Title: "Yours", Rows: []channels.Row{{Text: "Is the garage door closed? · Claimed by Ana"}}},
			{Title: "Open requests", Rows: []channels.Row{{Text: "Urgent: Shut off the water main", URL: "https://chat.example/1"}}},
		},
		Footer: "30 requests are open.",
	})
}

func BenchmarkCard(b *testing.B) {
	set, thread := load(b), sample(b, "pending")
	o := CardOptions{Choices: choices(channels.ActClaim, channels.ActDone, channels.ActAnswer, channels.ActAsk, channels.ActDecline)}
	for b.Loop() {
		set.Card(thread, o)
	}
}

func BenchmarkLoad(b *testing.B) {
	for name, dirs := range map[string][]string{"defaults": nil, "translation": {example("pt")}} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if _, err := Load(Options{Dirs: dirs}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
