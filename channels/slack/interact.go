package slack

import (
	"cmp"
	"context"
	"sync"
	"time"

	api "github.com/slack-go/slack"

	"messrelay/channels"
)

const (
	// ackDeadline leaves an ack time to reach Slack within its three seconds.
	ackDeadline = 2400 * time.Millisecond
	// lookupDeadline is how long a click waits for a name or a file that is not yet known.
	lookupDeadline = 400 * time.Millisecond
)

// interaction is a click or a submitted form.
type interaction struct {
	Type      api.InteractionType `json:"type"`
	User      sender              `json:"user"`
	Trigger   string              `json:"trigger_id"`
	Container struct {
		Channel string `json:"channel_id"`
		Message string `json:"message_ts"`
		Thread  string `json:"thread_ts"`
	} `json:"container"`
	Actions []struct {
		Value  string       `json:"value"`
		TS     string       `json:"action_ts"`
		Option pickedOption `json:"selected_option"`
	} `json:"actions"`
	View struct {
		ID       string `json:"id"`
		Control  string `json:"callback_id"`
		Metadata string `json:"private_metadata"`
		State    struct {
			Values formState `json:"values"`
		} `json:"state"`
	} `json:"view"`
}

// inTime returns the function that answers a delivery. If that has not been called
// by the deadline, late is sent instead, which must say that it failed. Later
// calls do nothing.
func (s *session) inTime(d delivery, late any) func(body any) {
	var once sync.Once
	ack := func(body any) { once.Do(func() { d.ack(body) }) }
	timer := s.opts.Clock.AfterFunc(ackDeadline, func() { ack(late) })
	return func(body any) {
		timer.Stop()
		ack(body)
	}
}

// promptly describes a person without keeping them waiting.
func (s *session) promptly(ctx context.Context, from sender) channels.Person {
	ctx, cancel := context.WithTimeout(ctx, lookupDeadline)
	defer cancel()
	return s.person(ctx, s.self.Load(), from)
}

func (s *session) onInteraction(ctx context.Context, d delivery) {
	var in interaction
	switch err := decode(d.payload, &in); {
	case err != nil:
		s.opts.Log.Warn("Slack sent an unreadable click or form", "error", err)
		d.refuse()
	case in.Type == api.InteractionTypeBlockActions && len(in.Actions) > 0:
		s.onClick(ctx, d, in)
	case in.Type == api.InteractionTypeViewSubmission:
		s.onSubmit(ctx, d, in)
	default:
		d.ack(nil)
	}
}

// onClick has no answer for the deadline, since Slack shows any as success. If
// storing takes over three seconds, the person sees a failure and can try again.
func (s *session) onClick(ctx context.Context, d delivery, in interaction) {
	action := in.Actions[0]
	control := cmp.Or(action.Option.Value, action.Value)
	card, choice, ours := channels.ParseControlID(control)
	if !ours {
		d.ack(nil)
		return
	}
	at := spot{channel: in.Container.Channel}
	if in.Container.Thread != in.Container.Message {
		at.thread = in.Container.Thread
	}
	s.sawPerson(in.User.ID, at)

	response, err := s.handler.Act(ctx, channels.Click{
		ID:     in.User.ID + " " + action.TS + " " + control,
		Origin: s.origin(at.channel),
		Card:   card,
		On:     in.Container.Message,
		Choice: choice,
		Who:    s.promptly(ctx, in.User),
	})
	if err != nil {
		d.refuse()
	} else {
		if response.Form != nil {
			err = s.openForm(ctx, in.Trigger, *response.Form, card, at)
		}
		d.ack(nil)
	}
	if err != nil {
		s.opts.Log.Warn("a click in Slack failed", "card", card, "error", err)
		response.Notice = s.handler.Word(s.origin(at.channel), channels.TryAgain)
	}
	s.notify(ctx, at, in.User.ID, card, response)
}

func (s *session) openForm(ctx context.Context, trigger string, form channels.Form, card string, at spot) error {
	if s.self.Load().lacks("files:read") {
		form.FilesLabel = "" // or Slack would refuse the whole form
	}
	_, err := s.api.OpenViewContext(ctx, trigger, renderForm(form, card, at))
	return s.failed("open a form", except(err, "exchanged_trigger_id"))
}

// onSubmit closes a form only once its content is stored, so that nobody has to
// type it again.
func (s *session) onSubmit(ctx context.Context, d delivery, in interaction) {
	at, values := parseSpot(in.View.Metadata), in.View.State.Values
	ack := s.inTime(d, values.complaint(s.handler.Word(s.origin(at.channel), channels.TooSlow)))
	card, choice, ours := channels.ParseControlID(in.View.Control)
	if !ours {
		ack(values.complaint(s.handler.Word(s.origin(at.channel), channels.UnknownControl)))
		return
	}
	s.sawPerson(in.User.ID, at)
	lookup, cancel := context.WithTimeout(ctx, lookupDeadline)
	defer cancel()
	response, err := s.handler.Act(ctx, channels.Click{
		ID:        in.View.ID,
		Origin:    s.origin(at.channel),
		Card:      card,
		Choice:    choice,
		Who:       s.promptly(lookup, in.User),
		Submitted: true,
		Entries:   values.entries(),
		Text:      values[textInput][textInput].Value,
		Files:     s.readContent(lookup, s.self.Load(), content{Files: values[filesInput][filesInput].Files}).files,
	})
	if err != nil {
		s.opts.Log.Warn("a form from Slack was not stored", "card", card, "error", err)
		ack(values.complaint(s.handler.Word(s.origin(at.channel), channels.TryAgain)))
		return
	}
	if problems := values.problemsByName(response); len(problems) > 0 {
		ack(api.NewErrorsViewSubmissionResponse(problems))
		return
	}
	ack(nil)
	s.notify(ctx, at, in.User.ID, card, response)
}

// notify shows a person the answer to their click.
func (s *session) notify(ctx context.Context, at spot, user, card string, response channels.Response) {
	if blank(response.Notice) {
		return
	}
	if err := s.whisper(ctx, at, user, channels.Remark{Text: response.Notice, Card: card, Buttons: response.Buttons}); err != nil {
		s.opts.Log.Warn("a notice was not shown", "error", s.failed("write to "+user+" in Slack channel "+at.channel, err))
	}
}
