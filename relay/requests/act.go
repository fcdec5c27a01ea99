package requests

import (
	"cmp"
	"context"
	"math"
	"strconv"
	"strings"

	"messrelay/channels"
	"messrelay/config"
	"messrelay/mess"
	"messrelay/relay/auth"
	"messrelay/relay/internal/action"
	"messrelay/relay/internal/files"
	"messrelay/store"
)

// Action is a person's doing, in the web inbox or on the command line. ActReply
// follows the rules of a reply in chat, typed commands included.
type Action struct {
	Ref    string          `json:"-" path:"ref" op:"ref"`
	Action channels.Action `json:"action"`
	// Option is the number of the option, from 0, with ActOption. With a verdict it is
	// that of a held message, from 1.
	Option int `json:"option,omitempty"`
	// Round, with ActApprove, is the mess.Tally's in which the person read the request.
	Round int    `json:"round,omitempty"`
	Text  string `json:"text,omitempty"`
	// Values, with ActFill or ActDone, are a map of the form's names or labels to what was
	// entered. Text is read as people write it, and a number or a boolean is exact.
	Values mess.Value `json:"values,omitzero"`
	// Files come from Upload.
	Files    []mess.Attachment `json:"files,omitempty"`
	Location *Location         `json:"location,omitempty"`
	// Key is as in Sending.
	Key string `json:"-" op:"key"`
}

// ActionOf is what a card's button does.
func ActionOf(ref string, c channels.Choice) Action {
	option, _ := strconv.Atoi(c.Arg) // Most buttons have no number.
	return Action{Ref: ref, Action: c.Action, Option: option, Round: action.Round(c)}
}

// judges reports whether a is an admin's verdict on what the tenant holds, and not one of
// the approvals that a request asks for. A second verdict must not turn into one of those,
// so where the request was held, they name their Round.
func (a Action) judges(r store.Record) bool {
	votes := a.Action == channels.ActApprove && a.Option == 0 && r.Thread.Request().Approvals > 0 && (a.Round > 0 || !r.Approval.Required && len(r.Waiting()) == 0)
	return r.AwaitingApproval() || action.IsVerdict(a.Action) && !votes || a.Action == channels.ActWithdraw && a.Option > 0
}

// Location is where a person is. Accuracy is in metres, or zero.
type Location = channels.Location

// Outcome is an Action that went through.
type Outcome struct {
	View
	// Notice tells the person what it did, in the tenant's words.
	Notice string `json:"notice"`
}

// Act does what a person does with a button or a reply. A refusal is in the tenant's
// words, for the person.
func (s Service) Act(ctx context.Context, a Action) (Outcome, error) {
	r, err := s.Find(ctx, a.Ref)
	if err != nil && action.IsVerdict(a.Action) {
		// To anyone but an admin, a held request does not exist.
		err = cmp.Or(s.Caller.May(auth.Approve), err)
	}
	if err != nil {
		return Outcome{}, err
	}
	in, err := s.input(ctx, a, r.Thread.Request())
	if err != nil {
		return Outcome{}, err
	}

	ref := r.Thread.Ref
	committed, err := s.Store.Commit(ctx, s.Name, s.Once("act", a.Key, s.Journalled(action.Name(a.Action), store.Write{
		Refs: []mess.Ref{ref},
		Decide: func(snapshot store.Snapshot) (store.Change, error) {
			r := snapshot.Records[ref]
			if a.judges(r) {
				return s.judge(r, in)
			}
			if !s.Caller.Can(auth.Approve) && s.NeedsApproval(r, in.Who, in.Role) {
				return store.Change{}, mess.Refuse(mess.Forbidden, "what you add to %s needs an admin's approval; send it as a MESS message", ref)
			}
			r, result := s.Decide(r, in, "")
			notice := s.Templates.Notice(result.Notice, result.Thread, result.Detail)
			change := store.Change{Result: actResult(notice, ref)}
			switch {
			case len(result.Thread.Messages) > len(r.Thread.Messages):
				change.Put = []store.Record{s.Advance(r, result.Thread, "", in.At)}
			case result.Refused != "":
				return change, mess.Refuse(result.Refused, "%s", notice)
			}
			return change, nil
		},
	})))
	if err != nil {
		return Outcome{}, err
	}
	return s.Outcome(ctx, a, committed)
}

// actResult keeps the ref with the notice, since "last" may be another thread at a retry.
func actResult(notice string, ref mess.Ref) []byte { return []byte(notice + "\x00" + string(ref)) }

// Outcome tells what the commit of an action did.
func (s Service) Outcome(ctx context.Context, a Action, c store.Committed) (Outcome, error) {
	notice, ref := string(c.Result), ""
	if i := strings.LastIndexByte(notice, 0); i >= 0 {
		notice, ref = notice[:i], notice[i+1:]
	}
	r, err := s.Written(ctx, c, mess.Ref(ref), a.Ref)
	return Outcome{View: s.view(r), Notice: notice}, err
}

func (s Service) judge(r store.Record, in action.Input) (store.Change, error) {
	if verdict, _ := action.Verdict(in); verdict != "" && !s.Caller.Can(auth.Approve) {
		return store.Change{}, s.Caller.May(auth.Approve)
	}
	r, result, changed := s.Judge(r, in, in.At)
	notice := s.Templates.Notice(result.Notice, result.Thread, result.Detail)
	change := store.Change{Result: actResult(notice, r.Thread.Ref)}
	if result.Refused != "" {
		return change, mess.Refuse(result.Refused, "%s", notice)
	}
	if changed {
		change.Put = []store.Record{r}
	}
	return change, nil
}

func (s Service) input(ctx context.Context, a Action, asked mess.Request) (action.Input, error) {
	in := action.Input{
		Choice: channels.Choice{Action: a.Action},
		Who:    s.Caller.Actor, Role: s.Caller.Role, Door: s.Caller.Door, At: s.Now(),
		Text: a.Text, Completion: config.Hinted, Words: s.Templates,
		Accounts: s.Caller.Accounts(s.Routing()), Values: a.Values.Fields(),
	}
	switch {
	case !action.Known(a.Action) && a.Action != channels.ActRefuse:
		return in, mess.Refuse(mess.Invalid, "%q is not an action; use one such as claim, reply, done, ask or decline", a.Action)
	case len(a.Text)+len(a.Values.String()) > mess.MaxTextBytes:
		return in, mess.Refuse(mess.OverLimit, "the text is over the limit of 1 MiB; shorten it, or send it as a file")
	case len(a.Files) > mess.MaxFiles:
		return in, errTooManyFiles
	case len(asked.Form) == 0 && (a.Action == channels.ActFill || !a.Values.IsZero()):
		return in, mess.Refuse(mess.Invalid, "this request has no form; answer it in words")
	case !a.Values.IsZero() && (a.Values.Shape() != mess.MapShape || a.Action != channels.ActFill && a.Action != channels.ActDone):
		return in, mess.Refuse(mess.Invalid, "values are a map of the form's names, and go with the action fill")
	case a.Action == channels.ActOption, (action.IsVerdict(a.Action) || a.Action == channels.ActWithdraw) && a.Option > 0:
		in.Arg = strconv.Itoa(a.Option)
	case a.Action == channels.ActApprove && a.Round > 0:
		in.Choice = action.Approve(a.Round)
	}
	for _, claimed := range a.Files {
		file, err := files.Reuse(ctx, s.Planner.Tenant, claimed.Name, claimed.SHA256)
		if err != nil {
			return in, err
		}
		in.Files = append(in.Files, file)
	}
	if l := a.Location; l != nil {
		// Written so that NaN fails too.
		if valid := math.Abs(l.Lat) <= 90 && math.Abs(l.Lng) <= 180 && l.Accuracy >= 0 && !math.IsInf(l.Accuracy, 0); !valid {
			return in, mess.Refuse(mess.Invalid, "that is no place on Earth; lat is from -90 to 90, and lng from -180 to 180")
		}
		in.Location = l.Value()
	}
	return in, nil
}

var errTooManyFiles = mess.Refuse(mess.OverLimit, "a message may have at most %d files; send the rest in another", mess.MaxFiles)
