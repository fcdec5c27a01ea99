package prompts

import (
	"regexp"
	"slices"
	"strconv"

	"messrelay/channels"
	"messrelay/internal/markdown"
	"messrelay/internal/plaintext"
	"messrelay/mess"
	"messrelay/relay/internal/planner"
	"messrelay/store"
)

// draft makes a prompt's record, with its cards queued.
func (s Service) draft(p Prompt) (store.Record, error) {
	var people mess.Directory
	for _, id := range s.Config.Prompts.AnsweredBy {
		people.People = append(people.People, mess.Actor{ID: id})
	}
	now, body := s.Now(), p.request().With("to", mess.Texts(s.Config.Prompts.AnsweredBy...))
	first := mess.Message{From: p.Sign(s.Caller.Actor), Received: now, Channel: s.Caller.Door, Items: mess.RequestItems(body)}
	t, err := mess.Open(planner.PromptRef(p.Kind), first).WithTerms(people)
	return s.Schedule(store.Record{Kind: store.Prompt, Thread: t, Revision: 1}, now), err
}

func (p Prompt) check() error {
	switch {
	case !slices.Contains(mess.PromptKinds, p.Kind):
		return mess.Refuse(mess.Invalid, "a prompt's kind is one of %q", mess.PromptKinds)
	case plaintext.Line(p.Title) == "":
		return mess.Refuse(mess.Invalid, "a prompt needs a title")
	case (p.Kind == mess.QuestionPrompt) != (len(p.Questions) > 0):
		return mess.Refuse(mess.Invalid, "a prompt of the kind question needs questions, and no other takes them")
	case len(p.Title)+len(p.Code)+len(p.Text)+len(p.Folder)+len(p.Reason)+len(p.Rule) > mess.MaxTextBytes:
		return mess.Refuse(mess.OverLimit, "the prompt is over the limit of 1 MiB; answer it at the keyboard")
	}
	return nil
}

// neverCut is how much of its first field every card shows.
const neverCut = 200

// request words the prompt as one. What an Allow would let happen is shown with nothing hidden.
func (p Prompt) request() mess.Value {
	details := p.Text
	if p.Kind.NeedsAllowing() {
		details = plaintext.Reveal(details)
	}
	if p.Code != "" {
		// The code comes first, so that no long text pushes it off the card.
		details = channels.Fenced(markdown.Code{Language: language.FindString(p.Language), Text: plaintext.Reveal(p.Code)}) + "\n\n" + details
	}
	var rule string
	if p.Kind == mess.PermissionPrompt {
		rule = plaintext.Reveal(p.Rule)
	}
	// A card may cut a field, and the later ones first. Of details, it says when more follows.
	if len(rule) > neverCut {
		details += "\n\n" + channels.Fenced(markdown.Code{Text: rule})
	}
	body := mess.Map().WithText("intent", plaintext.Line(p.Title)).WithText("details", details).WithText(mess.RuleField, rule).
		WithText("folder", plaintext.Reveal(p.Folder)).WithText("reason_given", plaintext.Line(p.Reason))

	if len(p.Questions) == 1 && !p.Questions[0].Multiple {
		return body.With("context", mess.Texts(p.Questions[0].Text)).With("options", mess.Texts(p.Questions[0].Options...))
	}
	var fields []mess.Value
	for i, q := range p.Questions {
		fields = append(fields, q.field(i+1))
	}
	return body.With("fields", mess.List(fields...))
}

// field names a question by its number, which is then all that a typed answer needs.
func (q Question) field(number int) mess.Value {
	input := mess.TextInput
	if len(q.Options) > 0 && q.Multiple {
		input = mess.ChoicesInput
	} else if len(q.Options) > 0 {
		input = mess.ChoiceInput
	}
	return mess.Map().WithText("name", strconv.Itoa(number)).WithText("label", q.Text).
		WithText("type", string(input)).With("options", mess.Texts(q.Options...))
}

// language matches as much of a name as can stand after a fence.
var language = regexp.MustCompile(`^\w*`)
