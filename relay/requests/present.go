package requests

import (
	"slices"
	"strconv"

	"messrelay/channels"
	"messrelay/mess"
	"messrelay/relay/internal/action"
	"messrelay/relay/internal/tenant"
	"messrelay/store"
	"messrelay/templates"
)

// Presentation is a thread in the words that a chat would show.
type Presentation struct {
	// Card is whole: no limit has cut it. It has only the buttons that the caller can use.
	Card channels.Card
	// TakesReplies is false where any reply of the caller's would be refused.
	TakesReplies bool
	// Forms holds the form of each of the card's choices that opens one.
	Forms map[channels.Choice]channels.Form
	// Headlines say what each message of View.WithWaiting did, such as "Ana claimed
	// this". The message's own words are in its Content.
	Headlines []string
	// Erased stands for the words of an erased message.
	Erased string
}

// Present puts a thread in the tenant's words, for a page to show.
func (s Service) Present(v View) (Presentation, error) {
	choices := s.usable(v.Thread, action.Choices(v.Thread)...)
	answerable := slices.Contains(choices, action.Option(0)) || slices.Contains(choices, channels.Choice{Action: channels.ActFill})
	p := Presentation{
		Card:   s.Templates.Card(v.Thread, templates.CardOptions{Choices: choices, WithoutLists: answerable}),
		Forms:  map[channels.Choice]channels.Form{},
		Erased: s.Templates.Said(mess.ErasedMarker),

		TakesReplies: !v.requestHeld && len(s.usable(v.Thread, channels.Choice{Action: channels.ActReply})) > 0,
	}
	if v.requestHeld {
		p.Card, choices = tenant.ApprovalCard(s.Templates, store.Record{Thread: v.Thread, Approval: store.Approval{Required: true}}, ""), nil
	}
	for _, choice := range choices {
		if action.OpensForm(v.Thread, choice) {
			p.Forms[choice] = s.Templates.Form(v.Thread, choice)
		}
	}
	for _, m := range v.Thread.Messages {
		p.Headlines = append(p.Headlines, s.Templates.Headline(v.Thread, m))
	}
	for _, h := range v.Waiting() {
		number := strconv.Itoa(h.Number)
		heading := s.Templates.Notice(templates.MessageHeld, v.Thread, templates.Detail{Text: number})
		p.Headlines = append(p.Headlines, heading+" · "+s.Templates.Headline(v.Thread, h.Message))
		for _, verdict := range []channels.Action{channels.ActApprove, channels.ActRefuse} {
			button := s.Templates.Button(v.Thread, channels.Choice{Action: verdict, Arg: number})
			button.Label += " " + number
			p.Card.Buttons = append(p.Card.Buttons, button)
		}
	}
	for _, b := range p.Card.Buttons {
		if b.Action == channels.ActRefuse {
			reason := s.Templates.Form(v.Thread, channels.Choice{Action: channels.ActDecline})
			p.Forms[b.Choice] = channels.Form{Choice: b.Choice, Title: b.Label, Label: reason.Label, Submit: reason.Submit}
		}
	}
	return p, nil
}

// usable leaves out the choices that would be refused, whatever the caller wrote with them.
func (s Service) usable(t mess.Thread, choices ...channels.Choice) []channels.Choice {
	accounts := s.Caller.Accounts(s.Routing())
	return slices.DeleteFunc(choices, func(c channels.Choice) bool {
		result := action.Decide(t, action.Input{
			Choice: c, Who: s.Caller.Actor, Role: s.Caller.Role, Accounts: accounts, At: s.Now(), Text: "…", Submitted: true, Words: s.Templates,
		})
		return result.Refused != "" && len(result.Problems)+len(result.Missing) == 0 && result.Notice != templates.NeedsFile
	})
}
