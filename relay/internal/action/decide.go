package action

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"messrelay/channels"
	"messrelay/config"
	"messrelay/internal/plaintext"
	"messrelay/mess"
	"messrelay/templates"
)

// Input is what a person did.
type Input struct {
	channels.Choice
	Who  mess.Actor
	Role mess.Role
	// Accounts are all that are proven to be theirs.
	Accounts []mess.Account
	Door     string
	At       time.Time
	// Zone says which day is "today". Nil is UTC.
	Zone *time.Location

	Text  string
	Parts []channels.Part
	Files []mess.Attachment
	// Lost says, for the agent, why each file that is missing from Files is.
	Lost []string
	// Location is a location entry's body, or null.
	Location mess.Value

	// Values are for the request's form, by name or label. Without any, they are looked
	// for in Text. MoreSteps is set if the person has yet to see some of the fields.
	Values    []mess.Field
	MoreSteps bool
	// values are the good ones, once they have been read.
	values mess.Value

	// Submitted is set for a form, Edited for a changed reply.
	Submitted, Edited bool
	Completion        config.CompleteOnReply
	// Words say what counts as yes and no. Nil is the defaults.
	Words *templates.Set
	// Salvage passes on the words and files of a refused action, for a door
	// where the person could not get them back.
	Salvage bool
}

// Result is what comes of an Input.
type Result struct {
	// Thread is the old one, or that with one more message.
	Thread mess.Thread
	Notice templates.Notice
	Detail templates.Detail
	// Refused is set if the action did not do what the person meant.
	Refused mess.Code
	// Unfinished is set if the holder's reply left the request open.
	Unfinished bool
	// Problems, or else Missing, say why a form is not complete.
	Problems []mess.Problem
	Missing  mess.Form
}

// Decide applies a person's action to a thread.
func Decide(t mess.Thread, in Input) Result {
	in.Text, in.Words = strings.TrimSpace(in.Text), cmp.Or(in.Words, new(templates.Set))
	if t.IsPrompt() {
		return decidePrompt(t, in)
	}
	if t.IsNote() && in.Action == channels.ActReply {
		return reply(t, in, false)
	}
	meant := in
	command, guessed := "!"+string(in.Action), false
	if in.Action == channels.ActReply && !in.Edited {
		r := read(t, in)
		meant.Choice, meant.Text, meant.Parts = r.Choice, r.text, slices.Concat(r.quotes, in.Parts)
		command, guessed = r.command, r.command == ""
	}
	if (meant.Action == channels.ActAnswer || meant.Action == channels.ActDone) && !t.Status.Final() {
		// A "no" in the form is the No button, or a script would take it for success.
		if choice, fixed := fixedAnswer(t.Request(), meant.Text, in.Words); fixed {
			meant.Choice, meant.Text = choice, ""
		}
	}
	if meant.Action == channels.ActReply {
		result := reply(t, in, guessed)
		if !guessed && !in.Edited && result.Refused == "" {
			result.Notice, result.Detail.Text, result.Unfinished = templates.UnknownCommand, command, false
		}
		return result
	}
	if in.Action == channels.ActReply && t.AwaitsReply() {
		// No status is left to change, and "done" is a fair answer to a follow-up.
		return reply(t, in, false)
	}
	if guessed && (!holds(t, in.Who) || meant.Action != channels.ActAsk && in.Completion == config.Never) {
		return reply(t, in, false)
	}

	result := perform(t, meant)
	if result.Refused == "" || len(result.Thread.Messages) > len(t.Messages) {
		return result
	}
	result.Detail.Text = command
	if (in.Salvage || guessed) && (meant.hasContent() || in.Action != channels.ActReply && in.hasContent() || guessed || in.Action == channels.ActReply && isAnswer(t, in.Who, meant.Action)) {
		if passed := send(t, in, templates.PassedOn, nil); passed.Refused == "" {
			result.Thread, result.Detail.PassedOn = passed.Thread, true
		}
	}
	return result
}

// Refusal says why a form's action would be refused whatever was written in it.
func Refusal(t mess.Thread, in Input) (templates.Notice, mess.Code) {
	in.Text, in.Submitted = "…", true
	if fillsForm(t, in.Action) {
		in.Action = channels.ActClaim
	}
	result := perform(t, in)
	return result.Notice, result.Refused
}

func (in Input) hasFilesOrPlace() bool {
	return len(in.Files)+len(in.Lost) > 0 || !in.Location.IsZero()
}

func (in Input) hasContent() bool { return in.Text != "" || len(in.Parts) > 0 || in.hasFilesOrPlace() }

func holds(t mess.Thread, who mess.Actor) bool {
	return !t.Status.Final() && (t.Executor.ID == "" || t.Executor.ID == who.ID)
}

// isAnswer reports whether a bare command tells the agent something. Done does
// only while someone else has the request.
func isAnswer(t mess.Thread, who mess.Actor, a channels.Action) bool {
	if a == channels.ActDone {
		return !t.Status.Final() && !holds(t, who)
	}
	return a == channels.ActOption || a == channels.ActYes || a == channels.ActNo
}

// reply passes on words and files, and lets them claim or complete the request.
func reply(t mess.Thread, in Input, mayComplete bool) Result {
	if !in.hasContent() {
		return refused(t, mess.Invalid, templates.Unreadable)
	}
	request := t.Request()
	// Editing a reply is how many people mend a wrong value.
	if len(request.Form) > 0 && holds(t, in.Who) && (mayComplete && !t.Status.NeedsAgent() || request.Form.NamedIn(plaintext.Clean(in.Text))) {
		return fill(t, in)
	}
	if in.Edited || !holds(t, in.Who) || request.Approvals > 0 {
		return send(t, in, templates.PassedOn, nil)
	}
	if mayComplete && len(request.Form) == 0 && completes(t, in) {
		return send(t, in, templates.Completed, status(mess.Completed, ""))
	}
	var claim []mess.Item
	if t.Status == mess.Pending {
		claim = status(mess.Claimed, "")
	}
	result := send(t, in, templates.PassedOn, claim)
	result.Unfinished = result.Refused == "" && !in.isPartial() && !t.NeedsGoAhead()
	return result
}

func completes(t mess.Thread, in Input) bool {
	request := t.Request()
	switch {
	case in.Completion == config.Never || t.NeedsGoAhead() || in.isPartial():
		return false
	case in.Completion == config.Always && in.hasOwnAnswer(),
		slices.ContainsFunc(in.Files, func(f mess.Attachment) bool { return isWanted(request, f) }),
		request.Wants("location") && !in.Location.IsZero() && !lacksFile(t):
		return true
	}
	// While their question is open, more words are more likely part of it.
	return request.WantsOnly("text") && in.hasOwnAnswer() && !t.Status.NeedsAgent()
}

// reports are the actions whose text goes into a status.
var reports = map[channels.Action]struct {
	code   mess.Status
	notice templates.Notice
}{
	channels.ActClaim:    {mess.Claimed, templates.Claimed},
	channels.ActAsk:      {mess.NeedsInput, templates.Asked},
	channels.ActDecline:  {mess.Declined, templates.Declined},
	channels.ActRelease:  {mess.Pending, templates.Released},
	channels.ActFail:     {mess.Failed, templates.Failed},
	channels.ActProgress: {mess.InProgress, templates.PassedOn},
	channels.ActHold:     {mess.OnHold, templates.PassedOn},
	channels.ActGoAhead:  {mess.NeedsConfirmation, templates.GoAheadAsked},
	channels.ActETA:      {mess.Claimed, templates.PassedOn},
}

func perform(t mess.Thread, in Input) Result {
	report, ok := reports[in.Action]
	switch {
	case t.Request().Approvals > 0:
		return vote(t, in)
	case slices.Contains(votes, in.Action):
		return refused(t, mess.Invalid, templates.NoApprovalNeeded)
	case fillsForm(t, in.Action):
		return fill(t, in)
	case !ok:
		return finish(t, in)
	}
	items := status(report.code, in.Text)
	switch in.Action {
	case channels.ActClaim:
		if t.Executor.ID == in.Who.ID && (t.Status == mess.Claimed || t.Status.NeedsAgent()) {
			if !in.hasContent() {
				return Result{Thread: t, Notice: templates.AlreadyYours}
			}
			return send(t, in, templates.AlreadyYours, nil)
		}
	case channels.ActAsk:
		if in.Text == "" {
			return refused(t, mess.Invalid, templates.NeedsText)
		}
	case channels.ActGoAhead:
		if t.Confirmed && !t.Status.Final() && !in.hasContent() {
			return refused(t, mess.Invalid, templates.StaleCard)
		}
		if t.Status == mess.NeedsConfirmation && t.Executor.ID == in.Who.ID && !in.hasContent() {
			return Result{Thread: t, Notice: report.notice} // They have asked already.
		}
		what := cmp.Or(in.Text, t.Intent)
		items[0].Body = items[0].Body.WithText("message", what).WithText("action", what)
	case channels.ActETA:
		wait, err := mess.ParseDuration(in.Text)
		if err != nil {
			return refused(t, mess.Invalid, templates.BadDuration)
		}
		if t.Status.Folder() == mess.ExecutingFolder && !t.Status.NeedsAgent() {
			report.code = t.Status
		}
		items = status(report.code, "")
		items[0].Body = items[0].Body.With("eta", mess.Time(in.At.Add(wait).Truncate(time.Second)))
	}
	in.Text = ""
	return send(t, in, report.notice, items)
}

// finish performs the actions that complete a request.
func finish(t mess.Thread, in Input) Result {
	var answer []mess.Value
	switch in.Action {
	case channels.ActOption:
		options := t.Request().Options
		i, err := strconv.Atoi(in.Arg)
		if err != nil || i < 0 || i >= len(options) {
			return refused(t, mess.Invalid, templates.NoSuchOption)
		}
		answer = []mess.Value{mess.Text(options[i])}
	case channels.ActYes, channels.ActNo:
		if form := t.Request().Form; len(form) > 0 && !t.Status.Final() {
			in.Text = strings.TrimSpace(string(in.Action) + "\n" + in.Text)
			return fill(t, in)
		}
		word := map[channels.Action]string{channels.ActYes: "Yes", channels.ActNo: "No"}[in.Action]
		answer = []mess.Value{mess.Text(word), mess.Map().With("confirmation", mess.Bool(in.Action == channels.ActYes))}
	case channels.ActAnswer, channels.ActDone:
		if t.AwaitsReply() && in.hasContent() {
			return reply(t, in, false)
		}
	default:
		return refused(t, mess.Invalid, templates.StaleCard)
	}

	result := send(t, in, templates.Completed, status(mess.Completed, ""), answer...)
	switch {
	case result.Refused != "":
	case in.isPartial() && answer == nil:
		// The request stays open so that they can send the rest again.
		return reply(t, in, false)
	case in.hasContent():
	case in.Action == channels.ActAnswer:
		return refused(t, mess.Invalid, templates.NeedsText)
	case in.Action == channels.ActDone && !in.Submitted && lacksFile(t):
		return refused(t, mess.Invalid, templates.NeedsFile)
	}
	return result
}

func status(code mess.Status, message string) []mess.Item {
	return []mess.Item{mess.StatusItem(code, message)}
}

// send applies one message: the items, then a response of the content and all
// that the input brings.
func send(t mess.Thread, in Input, notice templates.Notice, items []mess.Item, content ...mess.Value) Result {
	next := t
	if in.Text != "" {
		content = append(content, mess.Text(in.Text))
	}
	content = append(content, partEntries(in.Parts)...)
	if !in.Location.IsZero() {
		content = append(content, mess.Map().With("location", in.Location))
	}
	for _, why := range in.Lost {
		content = append(content, errorEntry("attachment_lost", why))
	}
	for _, file := range in.Files {
		var entry mess.Value
		next, entry = next.Attach(file)
		content = append(content, entry)
	}
	if len(content) > 0 || in.hasValues() {
		response := mess.ResponseItem(content...)
		if len(content) == 0 {
			response.Body = mess.Map()
		}
		if in.hasValues() {
			response.Body = response.Body.With(mess.ValuesEntry, in.values)
		}
		if in.Edited {
			response.Body = response.Body.With("edited", mess.Bool(true))
		}
		items = append(items, response)
	}
	next, err := mess.Apply(next, mess.Message{From: in.Who, Received: in.At, Channel: in.Door, Re: string(t.Ref), Items: items, Accounts: in.Accounts}, in.Role)
	switch code := mess.CodeOf(err); {
	case code == mess.Forbidden && !t.Request().Permits(in.Who):
		return refused(t, code, templates.ForOthers)
	case err != nil:
		return refused(t, code, cmp.Or(refusalNotices[code], templates.NotAllowed))
	}
	return Result{Thread: next, Notice: notice}
}

var refusalNotices = map[mess.Code]templates.Notice{
	mess.ClaimedByOther: templates.ClaimedByOther,
	mess.AlreadyFinal:   templates.AlreadyFinal,
	mess.NotClaimed:     templates.NotClaimed,
	mess.Unconfirmed:    templates.Unconfirmed,
	mess.OverLimit:      templates.ThreadFull,
}

func refused(t mess.Thread, code mess.Code, notice templates.Notice) Result {
	return Result{Thread: t, Notice: notice, Refused: code}
}
