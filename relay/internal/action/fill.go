package action

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"messrelay/channels"
	"messrelay/config"
	"messrelay/internal/plaintext"
	"messrelay/mess"
	"messrelay/templates"
)

// fill keeps the good values that a dialog or a text gives for a request's form, and
// completes the request once none is wrong or missing.
func fill(t mess.Thread, in Input) Result {
	if !holds(t, in.Who) {
		return send(t, in, templates.Claimed, status(mess.Claimed, "")) // Its refusal says why.
	}
	in, problems := in.withValues(t.Request().Form)
	missing := t.Request().Form.Missing(t.Values(), in.values)
	typed := in.Action == channels.ActReply
	bringsFile := slices.ContainsFunc(in.Files, func(f mess.Attachment) bool { return isWanted(t.Request(), f) })

	var items []mess.Item
	if t.Status == mess.Pending {
		items = status(mess.Claimed, "")
	}
	result := Result{Thread: t, Notice: templates.PassedOn}
	stop := func(why templates.Notice, lines ...string) {
		result.Refused, result.Notice, result.Detail.Fields = mess.Invalid, why, strings.Join(lines, "\n")
	}
	switch {
	case len(problems) > 0:
		var fixes []string
		for _, p := range problems {
			p.Fix = in.Words.Fix(p)
			result.Problems, fixes = append(result.Problems, p), append(fixes, p.Input.Label+": "+p.Fix)
		}
		stop(templates.WrongValues, fixes...)
	case typed && !in.hasValues() && !bringsFile: // A remark must not submit the defaults.
	case typed && mess.IsQuestion(in.Text):
		items, in.Text, result.Notice = status(mess.NeedsInput, in.Text), "", templates.Asked
	case in.MoreSteps:
		result.Notice = templates.NextStep
	case len(missing) > 0:
		result.Missing = missing
		stop(templates.MissingValues, labels(missing)...)
	case lacksFile(t) && !bringsFile && (!in.Submitted || in.Action == channels.ActFill):
		stop(templates.NeedsFile)
	case t.NeedsGoAhead():
		stop(templates.Unconfirmed)
	case in.isPartial() || typed && in.Completion == config.Never:
		result.Unfinished = !in.isPartial()
	default:
		return send(t, in, templates.Completed, status(mess.Completed, ""))
	}
	if !in.hasContent() && !in.hasValues() {
		return result
	}
	sent := send(t, in, result.Notice, items)
	if sent.Refused != "" {
		return sent
	}
	result.Thread = sent.Thread
	return result
}

// withValues moves the good values out of the input's Values or Text.
func (in Input) withValues(form mess.Form) (Input, []mess.Problem) {
	now := in.At.In(cmp.Or(in.Zone, time.UTC))
	if len(in.Values) > 0 {
		filled := form.Read(in.Values, now)
		in.values = filled.Values
		return in, filled.Problems
	}
	own, quotes := splitQuotes(in.Text)
	filled := form.ReadReply(plaintext.Clean(own), now)
	// A text with no good value may be a remark, so the agent gets all of it.
	if in.values = filled.Values; in.hasValues() {
		in.Text, in.Parts = filled.Rest, slices.Concat(quotes, in.Parts)
	}
	return in, slices.Concat(filled.Problems, filled.Unread)
}

func (in Input) hasValues() bool { return len(in.values.Fields()) > 0 }

func labels(form mess.Form) (lines []string) {
	for _, in := range form {
		lines = append(lines, in.Label)
	}
	return lines
}

func fillsForm(t mess.Thread, a channels.Action) bool {
	finishes := a == channels.ActDone || a == channels.ActAnswer
	return len(t.Request().Form) > 0 && (a == channels.ActFill || finishes && !t.Status.Final())
}
