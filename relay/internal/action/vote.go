package action

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"messrelay/channels"
	"messrelay/mess"
	"messrelay/templates"
)

var votes = []channels.Action{channels.ActApprove, channels.ActReject, channels.ActWithdraw}

const roundPrefix = "round-"

// Approve is the choice of someone who has read a request as it stood in a mess.Tally's Round.
func Approve(round int) channels.Choice {
	return channels.Choice{Action: channels.ActApprove, Arg: roundPrefix + strconv.Itoa(round)}
}

// Round undoes Approve, and gives 0 for any other choice.
func Round(c channels.Choice) int {
	number, found := strings.CutPrefix(c.Arg, roundPrefix)
	if round, err := strconv.Atoi(number); found && err == nil {
		return round
	}
	return 0
}

func votingChoices(tally mess.Tally) []channels.Choice {
	choices := append([]channels.Choice{Approve(tally.Round)}, plain(channels.ActReject, channels.ActAsk)...)
	if len(tally.Standing) > 0 {
		choices = append(choices, plain(channels.ActWithdraw)...)
	}
	return choices
}

// voteTyped reads a whole reply as a vote. A yes or no may answer someone else, so it
// stays ActYes or ActNo, which vote refuses with advice.
func voteTyped(t mess.Thread, text string, words *templates.Set) channels.Action {
	if t.Request().Approvals == 0 || t.Status.Final() {
		return ""
	}
	for _, vote := range votes {
		label := words.Button(t, channels.Choice{Action: vote}).Label
		if slices.Contains([]string{string(vote), bare(label), strings.TrimSuffix(string(vote), "e") + "ed"}, bare(text)) {
			return vote
		}
	}
	yes, no := words.YesAndNo()
	return yesOrNo(text, yes, no)
}

// vote performs any action on a request that asks for approvals.
func vote(t mess.Thread, in Input) Result {
	switch in.Action {
	case channels.ActApprove:
		return approve(t, in)
	case channels.ActWithdraw:
		result := send(t, in, templates.Withdrew, []mess.Item{mess.ApprovalItem(mess.Withdrawn)})
		if result.Refused == mess.NotClaimed {
			result.Notice = templates.NothingToWithdraw
		}
		return result
	case channels.ActReject, channels.ActDecline:
		items := status(mess.Declined, in.Text)
		in.Text = ""
		return send(t, in, templates.Rejected, items)
	case channels.ActAsk, channels.ActAnswer:
		if !in.hasContent() {
			return refused(t, mess.Invalid, templates.NeedsText)
		}
		return send(t, in, templates.PassedOn, nil)
	}
	if t.Status.Final() {
		return refused(t, mess.AlreadyFinal, templates.AlreadyFinal)
	}
	return refused(t, mess.Invalid, templates.HowToVote)
}

func approve(t mess.Thread, in Input) Result {
	before := t.Tally()
	// What is typed names no round, but it may have been sent before the agent's addition.
	outdated := cmp.Or(Round(in.Choice), before.Round) != before.Round || in.At.Before(before.Since.Truncate(time.Second))
	if outdated && !t.Status.Final() {
		return refused(t, mess.Invalid, templates.ReadAgain)
	}
	result := send(t, in, templates.Voted, []mess.Item{mess.ApprovalItem(mess.Approved)})
	switch after := result.Thread.Tally(); {
	case result.Refused == mess.Invalid:
		result.Notice = templates.AlreadyVoted
	case result.Refused != "":
	case after.Reached():
		result.Notice = templates.Completed
	case len(after.Counted) == len(before.Counted):
		result.Notice = templates.NotCounted
	}
	return result
}
