package action

import (
	"slices"

	"messrelay/channels"
	"messrelay/mess"
	"messrelay/templates"
)

// promptChoices are the buttons of an open prompt.
func promptChoices(t mess.Thread) []channels.Choice {
	switch kind, request := t.Prompt(), t.Request(); {
	case kind == mess.WaitingPrompt:
		return nil
	case !kind.NeedsAllowing():
		fixed := slices.DeleteFunc(finishing(t), func(c channels.Choice) bool { return c.Action == channels.ActDone || c.Action == channels.ActAnswer })
		return append(fixed, plain(channels.ActAnswer)...)
	case request.Rule() != "":
		return plain(channels.ActAllow, channels.ActAllowRule, channels.ActDeny, channels.ActAnswer)
	}
	return plain(channels.ActAllow, channels.ActDeny, channels.ActAnswer)
}

// decidePrompt ends a prompt with the first answer. Nobody claims one or talks under it, and
// nothing that is refused is passed on.
func decidePrompt(t mess.Thread, in Input) Result {
	if t.Status.Final() {
		return refused(t, mess.AlreadyFinal, templates.AlreadyFinal)
	}
	typed := in.Action == channels.ActReply || in.Action == channels.ActAnswer
	switch kind := t.Prompt(); {
	case kind == mess.WaitingPrompt:
	case typed && !in.hasContent():
		return refused(t, mess.Invalid, templates.Unreadable)
	case in.Action == channels.ActDeny, in.Action == channels.ActDecline:
		return send(t, in, templates.Denied, status(mess.Declined, ""))
	case kind.NeedsAllowing() && (typed || slices.Contains(promptChoices(t), in.Choice)):
		return allowOrDeny(t, in, typed)
	case len(in.Files)+len(in.Lost) > 0 && !in.hasPart(channels.Transcript):
		return refused(t, mess.Invalid, templates.WordsOnly)
	case typed:
		return answerPrompt(t, in)
	case fillsForm(t, in.Action):
		return fill(t, in)
	case in.Action == channels.ActOption:
		return finish(t, in)
	}
	return refused(t, mess.Invalid, templates.NotForPrompts)
}

// allowOrDeny allows on a bare button or a bare yes. Anything beside it may be a condition,
// which the host would not hear of, so it denies and the agent gets the words.
func allowOrDeny(t mess.Thread, in Input, typed bool) Result {
	rest := in
	if typed {
		yes, no := in.Words.YesAndNo()
		if yesOrNo(in.Text, append(yes, in.Words.Button(t, channels.Choice{Action: channels.ActAllow}).Label), no) == channels.ActYes {
			rest.Text = ""
		}
	}
	if rest.hasContent() || in.Edited {
		return send(t, in, templates.Denied, status(mess.Declined, ""))
	}
	allowed := status(mess.Completed, "")
	if in.Action == channels.ActAllowRule {
		allowed[0].Body = allowed[0].Body.WithText(mess.RuleField, t.Request().Rule())
	}
	return send(t, rest, templates.Allowed, allowed)
}

// answerPrompt takes a reply as an option or a whole form where it is one, and else as free text.
func answerPrompt(t mess.Thread, in Input) Result {
	request := t.Request()
	if choice, fixed := fixedAnswer(request, in.Text, in.Words); fixed {
		in.Choice, in.Text = choice, ""
		return finish(t, in)
	}
	if len(request.Form) == 0 {
		return send(t, in, templates.Completed, status(mess.Completed, ""))
	}
	if filled := fill(t, in); filled.Thread.Status.Final() {
		return filled
	}
	// Only its values complete a form.
	return send(t, in, templates.Completed, status(mess.Partial, ""))
}
