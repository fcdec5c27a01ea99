package hosts

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"messrelay/mess"
	"messrelay/relay/prompts"
)

// toolInput has the arguments of the hosts' own tools that cards show in a way of their own.
type toolInput struct {
	Command, Description, File, Old, New, Content, Plan string
	Questions                                           []question
}

// arguments are a tool's, whatever it is.
type arguments map[string]json.RawMessage

// input is zero for a tool whose arguments have other types. It goes by exact names, as hosts
// do: decoding into a struct would show "Command" on the card while "command" ran.
func (k *hook) input() (in toolInput) {
	fields := map[string]any{
		"command": &in.Command, "description": &in.Description, "file_path": &in.File, "old_string": &in.Old,
		"new_string": &in.New, "content": &in.Content, "plan": &in.Plan, "questions": &in.Questions,
	}
	for name, value := range k.arguments() {
		if field, known := fields[name]; known && json.Unmarshal(value, field) != nil {
			return toolInput{}
		}
	}
	return in
}

func (k *hook) arguments() (all arguments) {
	_ = json.Unmarshal(k.Input, &all) // Input that is no object has none.
	return all
}

// permission words a tool call. Every argument is shown, in a card's own way or as JSON.
func (k *hook) permission() prompts.Prompt {
	p, in := prompts.Prompt{Kind: mess.PermissionPrompt, Folder: k.Folder}, k.input()
	var shown []string
	switch {
	case k.Tool == "Bash" && in.Command != "":
		p.Title, p.Code, p.Language, p.Reason = "Run a command?", in.Command, "sh", in.Description
		shown = []string{"command", "description"}
	case k.Tool == "apply_patch" && in.Command != "":
		p.Title, p.Code, p.Language = "Apply a patch?", in.Command, "diff"
		shown = []string{"command"}
	case k.Tool == "Edit" && in.File != "":
		p.Title, p.Code, p.Language = "Edit a file?", diff(in.File, in.Old+"\n", in.New+"\n"), "diff"
		shown = []string{"file_path", "old_string", "new_string"}
	case k.Tool == "Write" && in.File != "":
		p.Title, p.Code, p.Language = "Write a file?", diff(in.File, contentOf(in.File), in.Content), "diff"
		shown = []string{"file_path", "content"}
	default:
		p.Title, p.Code, p.Language = "Use "+k.Tool+"?", indented(k.Input, ""), "json"
		return p
	}
	rest := k.arguments()
	maps.DeleteFunc(rest, func(name string, value json.RawMessage) bool {
		return slices.Contains(shown, name) || string(value) == "false" || string(value) == "null"
	})
	if len(rest) > 0 {
		text, _ := json.Marshal(rest) // It was decoded.
		p.Text = indented(text, "    ")
	}
	return p
}

func indented(text []byte, prefix string) string {
	out := bytes.NewBufferString(prefix)
	_ = json.Indent(out, text, prefix, "  ") // It was decoded, or is empty.
	return out.String()
}

func diff(file, before, after string) string {
	return strings.TrimSuffix(cmp.Or(udiff.Unified(file, file, before, after), "--- "+file+"\n+++ "+file), "\n")
}

// contentOf is what a write would replace.
func contentOf(file string) string {
	info, err := os.Stat(file)
	if err != nil {
		return ""
	}
	if info.Mode().IsRegular() && info.Size() <= mess.MaxTextBytes/2 {
		if data, err := os.ReadFile(file); err == nil {
			return string(data)
		}
	}
	return fmt.Sprintf("(%d bytes that cannot be shown)\n", info.Size())
}

// question is one that an agent asks through its host.
type question struct {
	Question, Title string
	MultiSelect     bool
	Options         []option
}

func (q question) text() string { return cmp.Or(q.Question, q.Title) }

type option struct{ Label, Description string }

// UnmarshalJSON also takes a bare label.
func (o *option) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, &o.Label) == nil {
		return nil
	}
	type fields option
	return json.Unmarshal(data, (*fields)(o))
}

func (k *hook) questions() prompts.Prompt {
	p := prompts.Prompt{Kind: mess.QuestionPrompt, Title: k.host.Title + " has a question"}
	for _, q := range k.input().Questions {
		asked := prompts.Question{Text: q.text(), Multiple: q.MultiSelect}
		for _, o := range q.Options {
			if asked.Options = append(asked.Options, o.Label); o.Description != "" {
				p.Text += "- **" + o.Label + "**: " + o.Description + "\n"
			}
		}
		p.Questions = append(p.Questions, asked)
	}
	return p
}

// answers maps each question to its answer. Words that answer none in particular go to all.
func (k *hook) answers(d prompts.Decision) map[string]string {
	all := map[string]string{}
	for i, q := range k.input().Questions {
		if all[q.text()] = d.Text; i < len(d.Answers) {
			all[q.text()] = d.Answers[i]
		}
	}
	return all
}

// askInstead asks a tool's questions while the user is away. Such a host takes no answers from
// a hook, so the result is the reason with which to deny the call, or "".
func (k *hook) askInstead(ctx context.Context) (reason string, err error) {
	p := k.questions()
	if p.OnlyAway = true; len(p.Questions) == 0 {
		return "", nil
	}
	d, err := k.ask(ctx, p, nil)
	switch d.Outcome {
	case prompts.Answered:
		reason = "Your user is away, and has answered through mess-relay. Do not ask again."
		answers := k.answers(d)
		for _, q := range p.Questions {
			reason += "\n" + q.Text + " " + answers[q.Text]
		}
	case prompts.Denied:
		reason = denial(d)
	}
	return reason, err
}
