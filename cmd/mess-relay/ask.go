package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"messrelay/internal/terminal"
	"messrelay/mess"
	"messrelay/relay/auth"
	"messrelay/relay/ops"
	"messrelay/relay/requests"
)

func askCommand() *cobra.Command {
	var q question
	var w waiting
	cmd := &cobra.Command{
		Use:   "ask TEXT",
		Short: "Ask a person, and print the answer",
		Long: `Ask a person for something and wait. The answer alone goes to stdout; where to
answer, and what happens meanwhile, go to stderr. TEXT may be "-" for stdin.

` + waitExitHelp,
		Example: `  mess-relay ask "Is the garage door closed?"
  mess-relay ask "Show me the water meter" --photo --save .
  mess-relay ask "Deploy where?" --option staging --option production --timeout 10m
  mess-relay ask "Deploy?" --yes-no && ./deploy
  git diff | mess-relay ask "Merge this?" --details - --to ana,ben --approvals 2
  mess-relay ask "Read the meter" --field reading:number --field leaking:boolean
  ref=$(mess-relay ask "Water the plants" --no-wait)`,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			request, err := q.request(cmd, args)
			if err != nil {
				return err
			}
			if err := w.open(cmd); err != nil {
				return err
			}
			defer w.close()
			// Cut short, this could leave a request open whose ref nobody was told.
			sent, err := sendItem(context.WithoutCancel(cmd.Context()), w.agent, request)
			if err != nil {
				return usageIfInvalid(cmd, err)
			}
			screen, ref := progress(cmd), string(sent.Thread.Ref)
			if sent.Effect == requests.Existing {
				screen.Linef("%s is already open, so nobody was asked again.", ref)
			} else {
				screen.Line(terminal.Plain.Of("Asked as "), terminal.Bold.Of(ref), terminal.Plain.Of("."))
			}
			switch link, err := ops.SignIn.Call(cmd.Context(), w.owner, auth.SignIn{Ref: ref, Approves: true}); {
			case mess.CodeOf(err) == mess.Forbidden: // This token is not an admin's, so the answer is someone else's to give.
				return w.follow(cmd, sent.View)
			case err != nil:
				screen.Warnings("there is no link to answer at: " + err.Error())
			case link.Reach != auth.ReachLocal && !term.IsTerminal(int(os.Stderr.Fd())):
				// This may be a log, and the link would let in whoever reads it.
				w.link = link.URL
				screen.Linef("To answer in a browser: %s", terminal.Command("open", ref))
			default:
				w.link = link.URL
				screen.Line(terminal.Plain.Of("Answer at "), terminal.Link.Of(link.URL))
			}
			screen.Line(terminal.Dim.Of("From another terminal: " + terminal.Command("reply", ref, "TEXT")))
			return w.follow(cmd, sent.View)
		},
	}
	q.addFlags(cmd)
	w.addFlags(cmd)
	return withJSON(cmd)
}

// answerKinds are what a person can send back.
var answerKinds = []string{"text", "image", "video", "audio", "file", "location"}

// question holds the flags that shape a request.
type question struct {
	photo, yesNo, confirmBefore              bool
	options, wants, context, files, requires []string
	fields, to                               []string
	priority, neededBy, id, details          string
	approvals                                int
}

func (q *question) addFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.BoolVar(&q.photo, "photo", false, "ask for a photo")
	flags.BoolVar(&q.yesNo, "yes-no", false, "offer Yes and No, and exit with 3 unless the answer is Yes")
	flags.StringArrayVarP(&q.options, "option", "o", nil, "offer this `answer`; repeat for each")
	flags.StringSliceVar(&q.wants, "want", nil, "ask for this `kind`: text, image, video, audio, file or location")
	flags.StringArrayVarP(&q.context, "context", "c", nil, "add a `fact` that helps; may be repeated")
	flags.StringArrayVarP(&q.files, "file", "f", nil, "show the file at this `path` with the request; may be repeated")
	flags.StringVar(&q.details, "details", "", "show this `Markdown` under the question, or \"-\" for stdin")
	flags.StringArrayVar(&q.fields, "field", nil, "add a field to a form: `name:type`, name:choice:A,B, or its YAML in braces; may be repeated")
	flags.StringSliceVar(&q.to, "to", nil, "ask this `person` or channel in place of the routes; may be repeated")
	flags.IntVar(&q.approvals, "approvals", 0, "this `number` of different people must approve")
	flags.StringSliceVar(&q.requires, "requires", nil, "a `capability` that the person must have")
	addPriorityFlag(cmd, &q.priority)
	flags.StringVar(&q.neededBy, "needed-by", "", "expire if unclaimed by this `time`, or after a duration such as 2h")
	flags.BoolVar(&q.confirmBefore, "confirm-before", false, "the person must get your go-ahead before acting")
	flags.StringVar(&q.id, "id", "", "your `name` for the request; asking the same again while it is open asks nobody twice")
	completeFlag(cmd, "want", answerKinds...)
}

func (q *question) request(cmd *cobra.Command, args []string) (mess.Item, error) {
	intent, err := textOf(cmd, args)
	if err != nil {
		return mess.Item{}, err
	}
	details, err := textOf(cmd, []string{q.details})
	if err != nil {
		return mess.Item{}, err
	}
	priority, badPriority := mess.ParsePriority(q.priority)
	fields, badField := formFields(q.fields)
	switch err = cmp.Or(badPriority, badField); {
	case q.details == "-" && slices.Equal(args, []string{"-"}):
		err = errors.New("only one of the question and --details can come from stdin")
	case strings.TrimSpace(intent) == "":
		err = errors.New(`say what to ask, as in: ask "Is the garage door closed?"`)
	case q.yesNo && (q.photo || len(q.options)+len(q.wants) > 0):
		err = errors.New("--yes-no does not go with --photo, --option or --want")
	}
	if err != nil {
		return mess.Item{}, usageError(cmd, err)
	}

	facts := mess.Texts(q.context...).Items()
	for _, path := range q.files {
		entry, err := inlineFile(path)
		if err != nil {
			return mess.Item{}, err
		}
		facts = append(facts, entry)
	}
	body := mess.Map().WithText("intent", intent).WithText("id", q.id).WithText("priority", string(priority)).WithText("needed_by", q.neededBy).
		WithText("details", details)
	for _, list := range []mess.Field{
		{Key: "context", Value: mess.List(facts...)},
		{Key: "response_hint", Value: mess.Texts(q.hints()...)},
		{Key: "options", Value: mess.Texts(q.options...)},
		{Key: "fields", Value: mess.List(fields...)},
		{Key: "to", Value: mess.Texts(q.to...)},
		{Key: "requires", Value: mess.Texts(q.requires...)},
	} {
		if len(list.Value.Items()) > 0 {
			body = body.With(list.Key, list.Value)
		}
	}
	if q.approvals != 0 {
		body = body.With("approvals", mess.Int(int64(q.approvals)))
	}
	if q.confirmBefore {
		body = body.With("confirm_before", mess.Bool(true))
	}
	request := mess.Item{Kind: mess.RequestKind, Body: body}
	for _, hint := range (mess.Message{Items: []mess.Item{request}}).Request().Hints {
		if hint.Name != "confirmation" && !slices.Contains(answerKinds, hint.Name) {
			return request, usageError(cmd, fmt.Errorf("nobody can send %q: give --want one of %s", hint.Name, strings.Join(answerKinds, ", ")))
		}
	}
	return request, nil
}

func (q *question) hints() []string {
	switch {
	case q.yesNo:
		return []string{"confirmation"}
	case q.photo:
		return append([]string{"image"}, q.wants...)
	case len(q.wants)+len(q.options)+len(q.fields)+q.approvals == 0:
		return []string{"text"}
	}
	return q.wants
}

// formFields reads each --field as YAML, or as NAME:TYPE with any options after another colon.
func formFields(flags []string) (fields []mess.Value, _ error) {
	for _, flag := range flags {
		if strings.IndexAny(strings.TrimSpace(flag), "{[") != 0 {
			name, rest, _ := strings.Cut(flag, ":")
			kind, options, _ := strings.Cut(rest, ":")
			listed := mess.Texts(strings.FieldsFunc(options, func(r rune) bool { return r == ',' })...)
			fields = append(fields, mess.Map().WithText("name", name).WithText("type", cmp.Or(kind, "text")).With("options", listed))
			continue
		}
		documents, err := mess.ParseDocuments([]byte(flag))
		if err != nil {
			return nil, fmt.Errorf("--field: %w", err)
		}
		fields = append(fields, documents[0].Value.Items()...)
	}
	return fields, nil
}
