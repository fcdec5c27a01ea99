package slacksim

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"messrelay/internal/testing/sim"
)

// complaint is what Slack's own client says instead of sending a form.
type complaint string

func (c complaint) Error() string { return string(c) }

// Submit implements sim.Chat. The text goes, raw, into the form's first text
// input. What Slack's client would refuse to send comes back in Ack.Errors.
func (s *Server) Submit(ctx context.Context, who sim.Person, form *sim.Form, text string, files ...sim.File) (sim.Ack, error) {
	return s.submit(ctx, who, form, func(v view) (view, error) {
		if err := errors.Join(checkText(v.input("plain_text_input"), text), checkFiles(v.input("file_input"), files)); err != nil {
			return v, err
		}
		return s.filledIn(v, text, files), nil
	})
}

func (s *Server) submit(ctx context.Context, who sim.Person, form *sim.Form, fill func(view) (view, error)) (sim.Ack, error) {
	var v *view
	answer, err := s.interact(ctx, who, kindInteractive, func(u *user) (any, error) {
		v = first(s.views, func(v *view) bool { return form != nil && v.ID == form.ID })
		if v == nil || v.closed || v.owner != u.ID || v.Submit == nil {
			return nil, fmt.Errorf("%s has no such form open", who.Name)
		}
		filled, err := fill(*v)
		if err != nil {
			return nil, err
		}
		submission, _ := s.newInteraction("view_submission", u)
		submission.View = encode(filled)
		return submission, nil
	})
	if c, ok := errors.AsType[complaint](err); ok {
		return sim.Ack{Errors: []string{string(c)}}, nil
	}
	if err != nil {
		return sim.Ack{}, err
	}
	s.mu.Lock()
	defer s.unlock()
	ack, bad := s.afterSubmission(v, answer)
	if bad != nil {
		s.record("the answer to view_submission", bad)
		return sim.Ack{}, errors.New("this interaction failed: " + bad.code)
	}
	return ack, nil
}

const requiredField = complaint("Please complete this required field.")

func checkText(input *node, text string) error {
	switch {
	case text == "" && (input == nil || input.Optional):
		return nil
	case input == nil:
		return errors.New("the form takes no text")
	case text == "":
		return requiredField
	case length(text) < input.Element.MinLength:
		return complaint("The text is too short.")
	case length(text) > cmp.Or(input.Element.MaxLength, maxInputText):
		return complaint("The text is too long.")
	}
	return nil
}

func checkFiles(input *node, files []sim.File) error {
	switch {
	case len(files) == 0 && (input == nil || input.Optional):
		return nil
	case input == nil:
		return errors.New("the form takes no files")
	case len(files) == 0:
		return requiredField
	case len(files) > *cmp.Or(input.Element.MaxFiles, new(maxInputFiles)):
		return complaint("There are too many files.")
	case slices.ContainsFunc(files, func(f sim.File) bool { return len(f.Data) > maxInputFileSize }):
		return complaint("A file is over 10 MB.")
	}
	return nil
}

func (s *Server) filledIn(v view, text string, files []sim.File) view {
	v.State.Values = map[string]map[string]inputValue{}
	for _, block := range v.Blocks {
		if block.Type != "input" {
			continue
		}
		value := inputValue{Type: block.Element.Type}
		if block == v.input("plain_text_input") && text != "" {
			value.Value = &text
		}
		if block == v.input("file_input") {
			value.Files = []*fileInfo{}
			for _, upload := range ordinary(files) {
				value.Files = append(value.Files, s.storeFile(v.owner, upload))
			}
		}
		v.State.Values[block.BlockID] = map[string]inputValue{block.Element.ActionID: value}
	}
	return v
}

// afterSubmission does to the form what the acknowledgement asks for.
func (s *Server) afterSubmission(v *view, payload []byte) (sim.Ack, *refusal) {
	var answer struct {
		Action string            `json:"response_action"`
		Errors map[string]string `json:"errors"`
		View   json.RawMessage   `json:"view"`
	}
	if len(payload) == 0 {
		answer.Action = "clear"
	} else if err := json.Unmarshal(payload, &answer); err != nil {
		return sim.Ack{}, malformed("invalid_json", "%v", err)
	}
	switch answer.Action {
	case "clear":
		v.closed = true
		return sim.Ack{}, nil
	case "update", "push":
		next, bad := s.showView(answer.View, "modal", v.owner)
		if bad != nil {
			return sim.Ack{}, bad
		}
		v.closed = answer.Action == "update"
		return sim.Ack{Form: next.form()}, nil
	case "errors":
		return v.shownErrors(answer.Errors)
	}
	return sim.Ack{}, malformed("invalid_response_action", "response_action is %q", answer.Action)
}

func (v *view) shownErrors(byBlock map[string]string) (sim.Ack, *refusal) {
	if len(byBlock) == 0 {
		return sim.Ack{}, malformed("invalid_errors", "errors is empty")
	}
	var ack sim.Ack
	for _, id := range slices.Sorted(maps.Keys(byBlock)) {
		if !slices.ContainsFunc(v.Blocks, func(b *node) bool { return b.Type == "input" && b.BlockID == id }) {
			return sim.Ack{}, malformed("invalid_errors", "%q is no input block", id)
		}
		ack.Errors = append(ack.Errors, byBlock[id])
	}
	return ack, nil
}
