package slacksim

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"messrelay/internal/testing/sim"
)

// Fill implements sim.Dialogs.
func (s *Server) Fill(ctx context.Context, who sim.Person, form *sim.Form, values sim.Values) (sim.Ack, error) {
	return s.submit(ctx, who, form, func(v view) (view, error) {
		entered, err := form.Entered(values)
		if err != nil {
			return v, err
		}
		v.State.Values = map[string]map[string]inputValue{}
		for i, block := range v.inputs() {
			value, err := enter(block, entered[i])
			if err != nil {
				return v, err
			}
			v.State.Values[block.BlockID] = map[string]inputValue{block.Element.ActionID: value}
		}
		return v, nil
	})
}

func (v *view) inputs() []*node {
	return slices.DeleteFunc(slices.Clone(v.Blocks), func(b *node) bool { return b.Type != "input" })
}

func (n *node) optionLabel() string { return n.Text.object.Text.literal }

func describeInput(block *node) sim.Input {
	e := block.Element
	in := sim.Input{Label: block.Label.Text.literal}
	if block.Hint != nil {
		in.Hint = block.Hint.Text.literal
	}
	for _, option := range e.Options {
		in.Options = append(in.Options, option.optionLabel())
	}
	for _, option := range e.initialOptions() {
		in.Value = append(in.Value, option.optionLabel())
	}
	if text := e.InitialValue + e.InitialDate; text != "" {
		in.Value = []string{text}
	}
	return in
}

func (n *node) initialOptions() []*node {
	if n.InitialOption != nil {
		return []*node{n.InitialOption}
	}
	return n.InitialOptions
}

// enter does what Slack's client does with the text typed, or the options picked, in an input.
func enter(block *node, entered []string) (inputValue, error) {
	e, text := block.Element, strings.Join(entered, "")
	value := inputValue{Type: e.Type}
	picked := slices.DeleteFunc(slices.Clone(e.Options), func(o *node) bool { return !slices.Contains(entered, o.optionLabel()) })
	switch {
	case text == "" && block.Optional:
	case text == "":
		return value, requiredField
	case e.Type == "checkboxes", e.Type == "multi_static_select":
		value.Options = picked
	case len(entered) > 1:
		return value, complaint("Only one value can be given.")
	case len(picked) > 0:
		value.Option = picked[0]
	case e.Type == "datepicker":
		if value.Date = text; !isDate(text) {
			return value, complaint("Enter a valid date.")
		}
	case e.Type == "number_input":
		if value.Value = &text; !e.admits(text) {
			return value, complaint("Enter a valid number.")
		}
	default:
		value.Value = &text
		return value, checkText(block, text)
	}
	return value, nil
}

func isDate(text string) bool {
	_, err := time.Parse(time.DateOnly, text)
	return err == nil
}

// admits reports whether a number input takes a text.
func (n *node) admits(text string) bool {
	number, err := strconv.ParseFloat(text, 64)
	least, noLeast := strconv.ParseFloat(n.MinValue, 64)
	most, noMost := strconv.ParseFloat(n.MaxValue, 64)
	return err == nil && (n.Decimals || !strings.Contains(text, ".")) && (noLeast != nil || number >= least) && (noMost != nil || number <= most)
}
