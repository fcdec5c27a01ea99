package templates

import (
	"fmt"
	"time"

	"messrelay/mess"
)

// Sample is a made-up thread, for previews and for trying templates.
type Sample struct {
	Name   string
	Thread mess.Thread
}

// Samples returns a thread in every status, and one of each kind of request.
// Those that show a status are named after it.
func Samples() []Sample {
	text := func(key, value string) mess.Field { return mess.Field{Key: key, Value: mess.Text(value)} }
	list := func(key string, values ...string) mess.Field {
		return mess.Field{Key: key, Value: mess.Texts(values...)}
	}
	yes := func(key string) mess.Field { return mess.Field{Key: key, Value: mess.Bool(true)} }
	item := func(kind mess.Kind, fields ...mess.Field) mess.Item {
		return mess.Item{Kind: kind, Body: mess.Map(fields...)}
	}
	status := mess.StatusItem

	door := request(text("intent", "Is the garage door closed?"), text("priority", "elevated"),
		list("context", "Rain is on the way, and the sensor has been quiet since noon."), text("where", "Side entrance"),
		list("requires", "camera"), list("response_hint", "text", "image: the whole door"), text("needed_by", "2h"))
	valve := request(text("intent", "Shut off the water main"), text("priority", "urgent"), yes("confirm_before"))
	parcel := request(text("intent", "Has the parcel come?"), list("response_hint", "confirmation"))
	claimed := door.ana(status(mess.Claimed, ""))
	asked := claimed.ana(status(mess.NeedsInput, "The front one or the side one?"))
	asksGoAhead := valve.ana(status(mess.NeedsConfirmation, "The washing machine is still running."))
	withPhoto, photo := mess.Thread(claimed).Attach(mess.Attachment{Name: "door.jpg", MIME: "image/jpeg", Size: 2_400_000})
	completed := story(withPhoto).ana(status(mess.Completed, ""), mess.ResponseItem(mess.Text("Closed and locked."), photo))

	var samples []Sample
	add := func(name string, s story) { samples = append(samples, Sample{name, mess.Thread(s)}) }
	addStatus := func(stories ...story) {
		for _, s := range stories {
			add(string(s.Status), s)
		}
	}
	addStatus(door, claimed,
		claimed.ana(item(mess.StatusKind, text("code", "in_progress"), text("message", "On my way down."), text("eta", "20m"))),
		claimed.ana(status(mess.Waiting, "Ben has the key.")),
		claimed.ana(status(mess.OnHold, "After lunch.")),
		claimed.ana(status(mess.Retrying, "The first photo was too dark.")),
		asked, asksGoAhead, completed,
		claimed.ana(status(mess.Partial, "It is closed, but I have no camera here.")),
		claimed.ana(status(mess.Failed, "The gate is locked.")),
		door.ana(status(mess.Declined, "Nobody is home today.")),
		door.agent(item(mess.CancelKind, text("reason", "The sensor is back."))),
		door.then(mess.Exchange, mess.AdminRole, status(mess.Expired, "")),
		door.agent(status(mess.Superseded, "")),
		claimed.ana(status(mess.Delegated, "Ben will look.")),
	)
	add("plain", request(text("intent", "Water the tomatoes"), text("priority", "background")))
	add("options", request(text("intent", "What is for dinner?"), list("options", "Soup", "Pasta", "Tacos")))
	add("menu", request(text("intent", "Which day suits the plumber's visit?"),
		list("options", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday")))
	add("yes_or_no", parcel)
	add("yes", parcel.ana(status(mess.Completed, ""), mess.ResponseItem(mess.Map(yes("confirmation")))))
	add("goahead_needed", valve)
	add("goahead_given", asksGoAhead.agent(item(mess.ReplyKind, yes("confirm"))))
	add("answered", asked.agent(item(mess.AnswerKind, text("value", "The side one."))))
	add("released", claimed.ana(status(mess.Pending, "")))
	add("followup", completed.agent(item(mess.AnswerKind, text("value", "The photo is blurred. One more?"))))

	deploy := written(`
intent: Deploy the new retry limit?
to: [ana, ben]
approvals: 2
details: "It passed **staging** an hour ago.\n\n` + "```diff\\n-retries: 3\\n+retries: 5\\n```" + `"`)
	approved := deploy.ana(mess.ApprovalItem(mess.Approved))
	add("approvals", approved)
	add("approved", approved.then(sampleBen, mess.ExecutorRole, mess.ApprovalItem(mess.Approved)))
	meter := written(`
intent: Read the water meter
fields:
  - {name: reading, type: number, label: Reading (m³), min: 0}
  - {name: leaking, type: boolean, label: Any leak}
  - {name: notes, type: text, label: Notes, required: false}`)
	add("form", meter)
	add("filled", meter.ana(status(mess.Completed, ""),
		item(mess.ResponseKind, mess.Field{Key: mess.ValuesEntry, Value: mess.Map(text("reading", "1042.5"), text("leaking", "no"))})))
	return samples
}

// story is a thread that is made up a turn at a time, under the real rules.
type story mess.Thread

var sampleAgent, sampleAna, sampleBen = mess.Actor{ID: "house-agent"}, mess.Actor{ID: "ana", Name: "Ana"}, mess.Actor{ID: "ben", Name: "Ben"}

func written(yaml string) story {
	documents, err := mess.ParseDocuments([]byte(yaml))
	if err != nil {
		panic(err)
	}
	return request(documents[0].Value.Fields()...)
}

func request(fields ...mess.Field) story {
	return lawful(mess.Open("2026-03-14-007", mess.Message{
		From:     sampleAgent,
		Received: time.Date(2026, time.March, 14, 16, 0, 0, 0, time.UTC),
		Items:    []mess.Item{{Kind: mess.RequestKind, Body: mess.Map(fields...)}},
	}).WithTerms(mess.Directory{People: []mess.Actor{sampleAna, sampleBen}}))
}

func (s story) ana(items ...mess.Item) story {
	return s.then(sampleAna, mess.ExecutorRole, items...)
}

func (s story) agent(items ...mess.Item) story { return s.then(sampleAgent, mess.AgentRole, items...) }

func (s story) then(from mess.Actor, role mess.Role, items ...mess.Item) story {
	accounts := []mess.Account{{Realm: mess.PeopleRealm, ID: from.ID}}
	return lawful(mess.Apply(mess.Thread(s), mess.Message{From: from, Received: s.Updated.Add(2 * time.Minute), Items: items, Accounts: accounts}, role))
}

func lawful(t mess.Thread, err error) story {
	if err != nil {
		panic(fmt.Sprintf("a sample breaks the rules: %v", err))
	}
	return story(t)
}
