package templates

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"messrelay/mess"
)

func last(t mess.Thread) mess.Message { return t.Messages[len(t.Messages)-1] }

func TestUpdates(t *testing.T) {
	set := load(t)
	from := func(name string) story { return story(sample(t, name)) }
	photo := mess.Attachment{Name: "att-001-image-door.jpg", MIME: "image/jpeg"}.Entry()
	for want, s := range map[string]story{
		"Ana claimed this":                       from("claimed"),
		"Ana released this, so it is open again": from("released"),
		"Ana finished this:\nYes":                from("yes"),
		"house-agent answered:\nThe side one.":   from("answered"),
		"house-agent gave the go-ahead":          from("goahead_given"),
		"Time ran out, so this expired":          from("expired"),

		"house-agent cancelled this:\nThe sensor is back.":          from("cancelled"),
		"house-agent followed up:\nThe photo is blurred. One more?": from("followup"),
		"Ana expects to finish by Sat 16:24 UTC:\nOn my way down.":  from("in_progress"),

		"house-agent refused the go-ahead, so this is cancelled:\nToo risky.": from("needs_confirmation").
			agent(mess.Item{Kind: mess.ReplyKind, Body: body(t, `{"confirm": false, "reason": "Too risky."}`)}),
		"house-agent gave the go-ahead:\nBe quick.": from("needs_confirmation").
			agent(mess.Item{Kind: mess.AnswerKind, Body: body(t, `{"confirm": true, "value": "Be quick."}`)}),
		"Ana edited a reply:\nIt is open.": from("completed").
			ana(mess.Item{Kind: mess.ResponseKind, Body: body(t, `{"content": ["It is open."], "edited": true}`)}),
		"Ana is working on this:\neta: after lunch": from("claimed").
			ana(mess.Item{Kind: mess.StatusKind, Body: body(t, `{"code": "in_progress", "eta": "after lunch"}`)}),
		"Ana replied:\nLooking.": from("pending").ana(mess.StatusItem(mess.Claimed, ""), mess.ResponseItem(mess.Text("Looking."))),
		"Ana sent 2 files":       from("claimed").ana(mess.ResponseItem(photo, photo)),
		"Ana made a suggestion":  from("claimed").ana(mess.Item{Kind: mess.SuggestionKind}),
	} {
		thread := mess.Thread(s)
		headline, _, _ := strings.Cut(want, ":\n")
		equal(t, set.Update(thread, last(thread)), want)
		equal(t, set.Headline(thread, last(thread)), headline)
	}
}

// notices reads the constants from the source, so that none can be forgotten.
func notices(t *testing.T) []Notice {
	source, err := os.ReadFile("notice.go")
	if err != nil {
		t.Fatal(err)
	}
	var all []Notice
	for _, match := range regexp.MustCompile(`Notice += "(\w+)"`).FindAllSubmatch(source, -1) {
		all = append(all, Notice(match[1]))
	}
	return all
}

func TestEveryNoticeHasAPieceAndEveryPieceANotice(t *testing.T) {
	var constants, defined []string
	for _, n := range notices(t) {
		constants = append(constants, "notice."+string(n))
	}
	for name := range defaults().pieces {
		if strings.HasPrefix(name, "notice.") {
			defined = append(defined, name)
		}
	}
	sameNames(t, defined, constants)
}

func TestNotices(t *testing.T) {
	set := load(t)
	equal(t, set.Notice(ClaimedByOther, sample(t, "claimed"), Detail{}), "Ana has this one.")
	equal(t, set.Notice(ClaimedByOther, sample(t, "claimed"), Detail{PassedOn: true}), "Ana has this one. I passed your message on to house-agent anyway.")
	choice := sample(t, "options")
	equal(t, set.Notice(NoSuchOption, choice, Detail{PassedOn: true}), set.Notice(NoSuchOption, choice, Detail{})+"\nI passed your message on to house-agent anyway.")
	equal(t, set.Notice(AlreadyFinal, sample(t, "completed"), Detail{}), "This one is already closed. Done by Ana.")
	equal(t, set.Notice(AlreadyFinal, sample(t, "cancelled"), Detail{}), "This one is already closed. Cancelled by house-agent.")
	equal(t, set.Notice(StaleCard, mess.Thread{}, Detail{}), "That card is out of date, so nothing changed.")
	equal(t, set.Notice(NoSuchOption, sample(t, "options"), Detail{}), "Type !option and one of these numbers:\n1. Soup\n2. Pasta\n3. Tacos")
	equal(t, set.Notice(FileTooBig, sample(t, "claimed"), Detail{Text: "door.mov", Limit: "50 MiB"}),
		"door.mov is too big (the limit is 50 MiB). Could you send a smaller one?")
	equal(t, set.Notice(UnknownCommand, sample(t, "claimed"), Detail{Text: "!dun"}), "I don't know “!dun”. Try one of these:\n"+
		"!claim, !done, !ask, !decline, !release, !failed, !progress, !hold, !eta, !yes, !no, !option N, !goahead")
}
