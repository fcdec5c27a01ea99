package action

import (
	"regexp"
	"slices"
	"strings"

	"messrelay/channels"
	"messrelay/mess"
)

// reading is what a reply's words ask for.
type reading struct {
	channels.Choice
	text   string
	quotes []channels.Part
	// command is as it was typed, and empty where the action is our guess.
	command string
}

var commands = map[string]channels.Action{
	"claim": channels.ActClaim, "done": channels.ActDone, "answer": channels.ActAnswer, "ask": channels.ActAsk,
	"decline": channels.ActDecline, "release": channels.ActRelease, "failed": channels.ActFail, "fail": channels.ActFail,
	"progress": channels.ActProgress, "hold": channels.ActHold, "eta": channels.ActETA,
	"yes": channels.ActYes, "no": channels.ActNo, "option": channels.ActOption,
	"goahead": channels.ActGoAhead, "go-ahead": channels.ActGoAhead,
}

// Phones put a space after "!", and Chinese and Japanese keyboards type "！".
var commandPattern = regexp.MustCompile(`(?s)^[!！]( ?)(\pL[\pL-]*)(?:[\s\p{Zs}:,.!]+(.*))?$`)

// read says what a reply asks for. Only the person's own words count.
func read(t mess.Thread, in Input) reading {
	request := t.Request()
	if i := slices.Index(request.Options, in.Text); i >= 0 && strings.HasPrefix(in.Text, ">") {
		return reading{Choice: Option(i)} // An option such as "> 10 kg" only looks like a quote.
	}
	own, quotes := splitQuotes(in.Text)
	r := reading{Choice: channels.Choice{Action: channels.ActReply}, quotes: quotes}
	if match := commandPattern.FindStringSubmatch(own); match != nil {
		spaced, name, rest := match[1] != "", match[2], strings.TrimSpace(match[3])
		switch act, known := commands[strings.ToLower(name)]; {
		case act == channels.ActOption:
			return reading{Option(optionNumber(request, rest)), "", quotes, "!" + name}
		case request.Approvals > 0 && slices.Contains(votes, channels.Action(strings.ToLower(name))):
			return reading{channels.Choice{Action: channels.Action(strings.ToLower(name))}, rest, quotes, "!" + name}
		case known:
			return reading{channels.Choice{Action: act}, rest, quotes, "!" + name}
		case !spaced:
			r.command = "!" + name
			return r
		}
	}

	vote := voteTyped(t, own, in.Words)
	switch choice, fixed := fixedAnswer(request, own, in.Words); {
	case own == "":
	case fixed:
		r.Choice = choice
	case vote != "":
		if r.Action = vote; slices.Contains(votes, vote) {
			r.command = "!" + string(vote)
		}
	case bare(own) == "done":
		r.Action, r.command = channels.ActDone, "!done"
	case !in.hasFilesOrPlace() && mess.IsQuestion(own) && !request.Form.NamedIn(own):
		r.Action, r.text = channels.ActAsk, own
	}
	return r
}

// uncommanded are the actions that no typed command stands for.
var uncommanded = []channels.Action{channels.ActReply, channels.ActFill, channels.ActAllow, channels.ActAllowRule, channels.ActDeny}

// Known reports whether a is an action at all.
func Known(a channels.Action) bool {
	return slices.Contains(uncommanded, a) || slices.Contains(votes, a) || commands[string(a)] == a && a != ""
}
