package discordsim

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"messrelay/internal/testing/sim"
)

// form is a modal that a person has open.
type form struct {
	CustomID   string      `json:"custom_id"`
	Title      string      `json:"title"`
	Components []component `json:"components"`

	opener *interaction
}

var formMayHold = map[int][]int{
	actionRow: {textInput},
	labelled:  {textInput, stringSelect, fileUpload},
}

func (s *Server) openForm(in *interaction, data json.RawMessage) *refusal {
	if in.kind == submitInteraction {
		return invalid("type", "a modal cannot answer the submit of a modal")
	}
	f := &form{opener: in}
	if err := decode(data, f); err != nil {
		return err
	}
	if err := f.check(); err != nil {
		return err
	}
	numberComponents(f.Components)
	s.forms[in.id] = f
	text := f.first(textInput)
	in.ack.Form = &sim.Form{
		ID: in.id, Title: f.Title, TextRequired: text != nil && text.isRequired(), TakesFiles: f.first(fileUpload) != nil,
	}
	for _, c := range f.Components {
		for _, input := range c.children() {
			in.ack.Form.Inputs = append(in.ack.Form.Inputs, describeInput(c, input))
		}
	}
	return nil
}

func (f *form) check() *refusal {
	const path = "data.components"
	for i, c := range f.Components {
		if c.Type == actionRow && len(c.Components) > 0 && strings.TrimSpace(c.Components[0].Label) == "" {
			return invalid(at(path, i)+".components.0.label", "is required")
		}
		if c.Component != nil && c.Component.Label != "" {
			return invalid(at(path, i)+".component.label", "is not allowed inside a Label")
		}
	}
	for _, c := range f.inputs() {
		if valueOr(c.MinValues, 1) == 0 && c.isRequired() {
			return invalid(path+".min_values", "must be at least 1 unless required is false")
		}
	}
	return cmp.Or(
		checkText("data.custom_id", f.CustomID, 1, 100),
		checkText("data.title", f.Title, 1, 45),
		checkCount(path, len(f.Components), 1, 5),
		checkComponents(path, f.Components, []int{actionRow, labelled, textDisplay}, formMayHold),
	)
}

func (f *form) first(kind int) *component {
	for _, c := range flatten(f.Components) {
		if c.Type == kind {
			return c
		}
	}
	return nil
}

func (f *form) inputs() []*component {
	return slices.DeleteFunc(flatten(f.Components), func(c *component) bool { return c.CustomID == "" })
}

func describeInput(holder component, c *component) sim.Input {
	in := sim.Input{Label: holder.Label + c.Label, Hint: cmp.Or(holder.Description, c.Placeholder)}
	if c.Value != "" {
		in.Value = []string{c.Value}
	}
	for _, o := range c.Options {
		if in.Options = append(in.Options, o.Label); o.Default {
			in.Value = append(in.Value, o.Label)
		}
	}
	return in
}

// Submit implements sim.Chat. The text goes into the first text input and the
// files into the first upload field. Where Discord's app would not send the form,
// Ack.Errors says why and the bot hears nothing.
func (s *Server) Submit(ctx context.Context, who sim.Person, open *sim.Form, text string, files ...sim.File) (sim.Ack, error) {
	f, entered, err := s.entering(who, open, nil)
	switch {
	case err != nil:
		return sim.Ack{}, err
	case text != "" && f.first(textInput) == nil:
		return sim.Ack{}, errors.New("the form takes no text")
	case len(files) > 0 && f.first(fileUpload) == nil:
		return sim.Ack{}, errors.New("the form takes no files")
	}
	entered[f.first(textInput)] = []string{text}
	return s.submit(ctx, f, entered, files)
}

// Fill implements sim.Dialogs.
func (s *Server) Fill(ctx context.Context, who sim.Person, open *sim.Form, values sim.Values) (sim.Ack, error) {
	f, entered, err := s.entering(who, open, values)
	if err != nil {
		return sim.Ack{}, err
	}
	return s.submit(ctx, f, entered, nil)
}

// entries holds the text typed, or the labels picked, in each input.
type entries map[*component][]string

func (s *Server) entering(who sim.Person, open *sim.Form, values sim.Values) (*form, entries, error) {
	if open == nil {
		return nil, nil, errors.New("no form is open")
	}
	defer s.read()()
	f := s.forms[open.ID]
	if f == nil || f.opener.who.ID != who.ID {
		return nil, nil, fmt.Errorf("%s has no form %q open", who.Name, open.Title)
	}
	inOrder, err := open.Entered(values)
	entered := entries{}
	for i, value := range inOrder {
		entered[f.inputs()[i]] = value
	}
	return f, entered, err
}

func (s *Server) submit(ctx context.Context, f *form, entered entries, files []sim.File) (sim.Ack, error) {
	if complaints := f.complaints(entered, len(files)); complaints != nil {
		return sim.Ack{Errors: complaints}, nil
	}
	return s.interact(ctx, func() (*interaction, object, error) {
		in := &interaction{kind: submitInteraction, who: f.opener.who, channel: f.opener.channel, origin: f.opener.origin}
		return in, s.submitData(f, entered, files), nil
	})
}

func (f *form) complaints(entered entries, files int) []string {
	var complaints []string
	for _, c := range f.inputs() {
		given, least, most := len(entered[c]), valueOr(c.MinValues, 1), valueOr(c.MaxValues, 1)
		if c.Type == textInput {
			given, least, most = utf8.RuneCountInString(strings.Join(entered[c], "")), c.MinLength, valueOr(c.MaxLength, 4000)
		} else if c == f.first(fileUpload) {
			given = files
		}
		if given == 0 && c.isRequired() {
			complaints = append(complaints, c.CustomID+" is required")
		} else if given > 0 && (given < least || given > most) {
			complaints = append(complaints, fmt.Sprintf("%s takes %d to %d, not %d", c.CustomID, least, most, given))
		}
	}
	return complaints
}

func (s *Server) submitData(f *form, entered entries, files []sim.File) object {
	attachments, ids := map[string]attachment{}, []string{}
	for _, file := range files {
		u := s.addUpload("ephemeral-attachments", f.opener.channel, file)
		u.Ephemeral = true
		attachments[u.ID], ids = s.signed(u), append(ids, u.ID)
	}
	var filled func(*component) object
	filled = func(c *component) object {
		o := object{"type": c.Type, "id": c.ID}
		switch {
		case c.Type == actionRow:
			o["components"] = []object{filled(&c.Components[0])}
		case c.Type == labelled:
			o["component"] = filled(c.children()[0])
		case c.Type == textInput:
			o["custom_id"], o["value"] = c.CustomID, strings.Join(entered[c], "")
		case c == f.first(fileUpload):
			o["custom_id"], o["values"] = c.CustomID, ids
		case c.CustomID != "":
			picked := []string{}
			for _, option := range c.Options {
				if slices.Contains(entered[c], option.Label) {
					picked = append(picked, option.Value)
				}
			}
			o["custom_id"], o["values"] = c.CustomID, picked
		}
		return o
	}
	var components []object
	for i := range f.Components {
		components = append(components, filled(&f.Components[i]))
	}
	data := object{"custom_id": f.CustomID, "components": components}
	if len(files) > 0 {
		data["resolved"] = object{"attachments": attachments}
	}
	return data
}
