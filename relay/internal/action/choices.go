// Package action says what a person's click or reply means. It is pure, and it
// is the only place that says so: chat, the web inbox and the command line all
// come here.
//
// choices.go lists a card's buttons, typed.go reads a reply's words, fixed.go finds an
// option or a yes in them, parts.go handles quotations and all else beside them, decide.go
// applies the result to a thread, fill.go does so for a form and vote.go for approvals, and
// verdict.go reads an admin's on a held request.
package action

import (
	"slices"
	"strconv"

	"messrelay/channels"
	"messrelay/mess"
)

// Choices lists the buttons of a thread's card, in order.
func Choices(t mess.Thread) []channels.Choice {
	if t.Status.Final() {
		return nil
	}
	if t.IsPrompt() {
		return promptChoices(t)
	}
	request := t.Request()
	finish := finishing(t)
	switch {
	case request.Approvals > 0:
		return votingChoices(t.Tally())
	case t.Status != mess.Pending:
		return slices.Concat(finish, plain(channels.ActAsk, channels.ActRelease, channels.ActFail))
	case hasFixedAnswers(request) || len(request.Form) > 0:
		// One click answers it, so few people will claim it first.
		return slices.Concat(finish, plain(channels.ActClaim, channels.ActAsk, channels.ActDecline))
	}
	return slices.Concat(plain(channels.ActClaim), finish, plain(channels.ActAsk, channels.ActDecline))
}

// finishing lists the ways to complete a request.
func finishing(t mess.Thread) []channels.Choice {
	switch request := t.Request(); {
	case t.NeedsGoAhead():
		return plain(channels.ActGoAhead)
	case len(request.Form) > 0 && lacksFile(t):
		return plain(channels.ActFill, channels.ActAnswer)
	case len(request.Form) > 0:
		return plain(channels.ActFill)
	case len(request.Options) > 0:
		var choices []channels.Choice
		for i := range request.Options {
			choices = append(choices, Option(i))
		}
		return append(choices, plain(channels.ActAnswer)...)
	case wantsYesOrNo(request):
		return plain(channels.ActYes, channels.ActNo, channels.ActAnswer)
	}
	return plain(channels.ActDone, channels.ActAnswer)
}

// Option is the choice of a request's option, counted from 0.
func Option(i int) channels.Choice {
	return channels.Choice{Action: channels.ActOption, Arg: strconv.Itoa(i)}
}

func plain(actions ...channels.Action) []channels.Choice {
	choices := make([]channels.Choice, len(actions))
	for i, a := range actions {
		choices[i].Action = a
	}
	return choices
}

func hasFixedAnswers(r mess.Request) bool { return len(r.Options) > 0 || wantsYesOrNo(r) }

func wantsYesOrNo(r mess.Request) bool {
	return r.WantsOnly("confirmation") && len(r.Form) == 0 && r.Approvals == 0
}

// OpensForm reports whether a choice asks for more before it takes effect.
func OpensForm(t mess.Thread, c channels.Choice) bool {
	switch c.Action {
	case channels.ActAnswer, channels.ActAsk, channels.ActDecline, channels.ActFail, channels.ActReject, channels.ActFill:
		return true
	case channels.ActDone:
		return lacksFile(t)
	}
	return false
}

// lacksFile reports whether a file was asked for and nobody has sent one.
func lacksFile(t mess.Thread) bool {
	request := t.Request()
	if !request.Wants("image", "video", "audio", "file") {
		return false
	}
	for _, m := range t.Answers() {
		for _, entry := range m.Content() {
			if file, ok := t.Attachment(entry.File); ok && isWanted(request, file) {
				return false
			}
		}
	}
	return true
}

func isWanted(r mess.Request, file mess.Attachment) bool { return r.Wants(file.Kind(), "file") }
