package relay

import (
	"context"
	"math"
	"strconv"
	"strings"

	"messrelay/channels"
	"messrelay/config"
	"messrelay/mess"
	"messrelay/relay/internal/action"
	"messrelay/relay/internal/files"
	"messrelay/store"
)

func (s *Session) act(ctx context.Context, a Action) (Outcome, error) {
	if s.caller.Role == mess.AgentRole {
		return Outcome{}, mess.Refuse(mess.Forbidden, "an agent cannot act as a person; send a MESS message about your own request")
	}
	if action.IsVerdict(a.Action) && !s.approves() {
		return Outcome{}, mess.Refuse(mess.Forbidden, "only an admin can approve or refuse a request")
	}
	t, r, err := s.find(ctx, a.Ref)
	if err != nil {
		return Outcome{}, err
	}
	in, err := s.input(ctx, t, a)
	if err != nil {
		return Outcome{}, err
	}

	ref := r.Thread.Ref
	committed, err := t.Store.Commit(ctx, t.Name, s.once(t, "act", a.Key, s.journalled(action.Name(a.Action), store.Write{
		Refs: []mess.Ref{ref},
		Decide: func(snapshot store.Snapshot) (store.Change, error) {
			r := snapshot.Records[ref]
			if r.Held() || action.IsVerdict(in.Action) {
				return t.judge(r, in)
			}
			if !s.approves() && t.NeedsApproval(r, in.Who, in.Role) {
				return store.Change{}, mess.Refuse(mess.Forbidden, "what you add to %s needs an admin's approval; send it as a MESS message", ref)
			}
			r, result := t.Decide(r, in, "")
			notice := t.Templates.Notice(result.Notice, result.Thread, result.Detail)
			change := store.Change{Result: actResult(notice, ref)}
			switch {
			case len(result.Thread.Messages) > len(r.Thread.Messages):
				change.Put = []store.Record{t.Advance(r, result.Thread, "", in.At)}
			case result.Refused != "":
				return change, mess.Refuse(result.Refused, "%s", notice)
			}
			return change, nil
		},
	})))
	if err != nil {
		return Outcome{}, err
	}
	return s.outcome(ctx, t, committed, a.Ref)
}

// actResult keeps the ref with the notice, since "last" may be another thread at a retry.
func actResult(notice string, ref mess.Ref) []byte { return []byte(notice + "\x00" + string(ref)) }

func (s *Session) outcome(ctx context.Context, t *running, c store.Committed, name string) (Outcome, error) {
	notice, ref := string(c.Result), ""
	if i := strings.LastIndexByte(notice, 0); i >= 0 {
		notice, ref = notice[:i], notice[i+1:]
	}
	r, err := s.written(ctx, t, c, mess.Ref(ref), name)
	return Outcome{View: s.view(t, r), Notice: notice}, err
}

func (t *running) judge(r store.Record, in action.Input) (store.Change, error) {
	r, result, changed := t.Judge(r, in, in.At)
	notice := t.Templates.Notice(result.Notice, result.Thread, result.Detail)
	change := store.Change{Result: actResult(notice, r.Thread.Ref)}
	if result.Refused != "" {
		return change, mess.Refuse(result.Refused, "%s", notice)
	}
	if changed {
		change.Put = []store.Record{r}
	}
	return change, nil
}

func (s *Session) input(ctx context.Context, t *running, a Action) (action.Input, error) {
	in := action.Input{
		Choice: channels.Choice{Action: a.Action},
		Who:    s.caller.Actor, Role: s.caller.Role, Door: s.caller.Door, At: t.Now(),
		Text: a.Text, Completion: config.Hinted, Words: t.Templates,
	}
	switch {
	case !action.Known(a.Action) && !action.IsVerdict(a.Action):
		return in, mess.Refuse(mess.Invalid, "%q is not an action; use one such as claim, reply, done, ask or decline", a.Action)
	case len(a.Text) > mess.MaxTextBytes:
		return in, mess.Refuse(mess.OverLimit, "the text is over the limit of 1 MiB; shorten it, or send it as a file")
	case len(a.Files) > mess.MaxFiles:
		return in, errTooManyFiles
	case a.Action == channels.ActOption, action.IsVerdict(a.Action) && a.Option > 0:
		in.Arg = strconv.Itoa(a.Option)
	}
	for _, claimed := range a.Files {
		file, err := files.Reuse(ctx, t.Tenant, claimed.Name, claimed.SHA256)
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
		in.Location = mess.Map().With("lat", mess.Float(l.Lat)).With("lng", mess.Float(l.Lng))
		if l.Accuracy > 0 {
			in.Location = in.Location.With("accuracy", mess.Float(l.Accuracy))
		}
	}
	return in, nil
}

var errTooManyFiles = mess.Refuse(mess.OverLimit, "a message may have at most %d files; send the rest in another", mess.MaxFiles)
