package slack

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	api "github.com/slack-go/slack"

	"messrelay/channels"
	"messrelay/mess"
)

// Each input's block and element have one name: one of these, or else its Index.
const (
	textInput  = "text"
	filesInput = "files"
)

const (
	viewTitleWidth   = 24
	placeholderWidth = 150
	inputLabelWidth  = 2000
	inputTextWidth   = 3000
	maxFormFiles     = 10
	maxCheckboxes    = 10
)

func renderForm(form channels.Form, card string, at spot) api.ModalViewRequest {
	var blocks []api.Block
	for _, in := range form.Inputs {
		name := strconv.Itoa(in.Index)
		block := api.NewInputBlock(name, plain(in.Label, inputLabelWidth), nil, renderInput(name, in))
		if !blank(in.Hint) {
			block.Hint = plain(in.Hint, inputLabelWidth)
		}
		blocks = append(blocks, block.WithOptional(in.Optional()))
	}
	if len(blocks) == 0 {
		box := api.NewPlainTextInputBlockElement(nil, textInput)
		box.Multiline, box.FocusOnLoad = true, true
		if !blank(form.Placeholder) {
			box.Placeholder = plain(form.Placeholder, placeholderWidth)
		}
		blocks = append(blocks, api.NewInputBlock(textInput, plain(form.Label, inputLabelWidth), nil, box).WithOptional(!form.TextRequired))
	}
	if form.FilesLabel != "" {
		picker := api.NewFileInputBlockElement(filesInput).WithMaxFiles(maxFormFiles)
		blocks = append(blocks, api.NewInputBlock(filesInput, plain(form.FilesLabel, inputLabelWidth), nil, picker).WithOptional(true))
	}
	return api.ModalViewRequest{
		Type:            api.VTModal,
		Title:           plain(form.Title, viewTitleWidth),
		Submit:          plain(cmp.Or(form.Submit, form.Title), viewTitleWidth),
		Blocks:          api.Blocks{BlockSet: blocks},
		CallbackID:      channels.ControlID(card, form.Choice),
		PrivateMetadata: at.String(),
	}
}

func renderInput(name string, in channels.Input) api.BlockElement {
	var options, picked []*api.OptionBlockObject
	var pick *api.OptionBlockObject
	for i, label := range in.Options {
		option := api.NewOptionBlockObject(strconv.Itoa(i), plain(label, Limits().Label), nil)
		if options = append(options, option); in.Picked(i) {
			picked, pick = append(picked, option), option
		}
	}
	switch value := in.Value.Scalar(); {
	case in.Type == mess.NumberInput, in.Type == mess.IntegerInput:
		return &api.NumberInputBlockElement{
			Type: api.METNumber, ActionID: name, IsDecimalAllowed: in.Type == mess.NumberInput,
			InitialValue: value, MinValue: in.Min, MaxValue: in.Max,
		}
	case in.Type == mess.DateInput:
		return &api.DatePickerBlockElement{Type: api.METDatepicker, ActionID: name, InitialDate: value}
	case in.Type == mess.BooleanInput: // A checkbox could not tell no from no answer.
		return &api.RadioButtonsBlockElement{Type: api.METRadioButtons, ActionID: name, Options: options, InitialOption: pick}
	case in.Type == mess.ChoiceInput:
		return &api.SelectBlockElement{Type: api.OptTypeStatic, ActionID: name, Options: options, InitialOption: pick}
	case in.Type == mess.ChoicesInput && len(options) <= maxCheckboxes:
		return &api.CheckboxGroupsBlockElement{Type: api.METCheckboxGroups, ActionID: name, Options: options, InitialOptions: picked}
	case in.Type == mess.ChoicesInput:
		return &api.MultiSelectBlockElement{Type: api.MultiOptTypeStatic, ActionID: name, Options: options, InitialOptions: picked}
	}
	return &api.PlainTextInputBlockElement{Type: api.METPlainTextInput, ActionID: name, Multiline: true, InitialValue: in.Text(inputTextWidth)}
}

// formState is what a submitted form holds, by block and element.
type formState map[string]map[string]struct {
	Type    api.MessageElementType `json:"type"`
	Value   string                 `json:"value"`
	Date    string                 `json:"selected_date"`
	Option  pickedOption           `json:"selected_option"`
	Options []pickedOption         `json:"selected_options"`
	Files   []file                 `json:"files"`
}

type pickedOption struct {
	Value string `json:"value"`
}

func (s formState) entries() (entries []channels.Entry) {
	for name, block := range s {
		index, err := strconv.Atoi(name)
		if err != nil {
			continue
		}
		in := block[name]
		entry := channels.Entry{Index: index, Text: in.Value + in.Date, Exact: in.Type == api.METNumber && in.Value != ""}
		for _, option := range append(in.Options, in.Option) {
			if place, err := strconv.Atoi(option.Value); err == nil {
				entry.Picked = append(entry.Picked, place)
			}
		}
		entries = append(entries, entry)
	}
	slices.SortFunc(entries, func(a, b channels.Entry) int { return a.Index - b.Index })
	return entries
}

// complaint keeps the form open, with text under an input that it has.
func (s formState) complaint(text string) *api.ViewSubmissionResponse {
	under := textInput
	if _, has := s[textInput]; !has && len(s) > 0 {
		under = slices.Min(slices.Collect(maps.Keys(s)))
	}
	return api.NewErrorsViewSubmissionResponse(map[string]string{under: text})
}

// problemsByName is what a Response has to say of the form's inputs.
func (s formState) problemsByName(response channels.Response) map[string]string {
	problems := map[string]string{}
	for index, problem := range response.Problems {
		if name := strconv.Itoa(index); s[name] != nil {
			problems[name] = fit(problem, inputLabelWidth)
		}
	}
	return problems
}
