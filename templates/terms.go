package templates

import (
	"slices"
	"strings"

	"messrelay/channels"
	"messrelay/internal/markdown"
	"messrelay/internal/plaintext"
	"messrelay/mess"
)

// input is one field of a form.
type input struct {
	Label, Type, Options, Min, Max, Default string
	Required                                bool
}

// approvals is how far a request's approvals have got. By and Uncounted are lists of names.
type approvals struct {
	Needed, Given int
	By, Uncounted string
	Lapsed        bool
}

func approvalsOf(tally mess.Tally) approvals {
	return approvals{tally.Needed, len(tally.Counted), mess.Approvers(tally.Counted), mess.Approvers(tally.Uncounted()), tally.Lapsed}
}

func (s *Set) input(in mess.Input) input {
	return input{in.Label, string(in.Type), strings.Join(in.Options, ", "), in.Min, in.Max, s.inWords(in.Default), in.Required}
}

// Fix says what to write in place of a wrong value.
func (s *Set) Fix(p mess.Problem) string {
	return oneLine(s.text("text.fix", &data{Input: s.input(p.Input), Detail: Detail{Text: p.Fix}}))
}

// inputs returns a request's form, with the values that it has so far.
func (s *Set) inputs(t mess.Thread) (inputs []channels.Input) {
	values := t.Values()
	for i, in := range t.Request().Form {
		hint := s.text("text.input", &data{Input: s.input(in)})
		if in.Type == mess.BooleanInput {
			in.Options = []string{s.inWords(mess.Bool(true)), s.inWords(mess.Bool(false))}
		}
		inputs = append(inputs, channels.Input{Input: in, Index: i, Hint: oneLine(hint), Value: values.Get(in.Name)})
	}
	return inputs
}

// valueLines shows values by their labels.
func (s *Set) valueLines(form mess.Form, values mess.Value) string {
	var all []string
	for _, in := range form {
		if text := s.inWords(values.Get(in.Name)); text != "" {
			all = append(all, strings.TrimSuffix(in.Label, ":")+": "+text)
		}
	}
	return plaintext.Lines(all...)
}

func (s *Set) inWords(v mess.Value) string {
	switch spelling := v.Scalar(); {
	case v.Shape() == mess.LiteralShape && spelling == "true":
		return s.text("button.yes", &data{})
	case v.Shape() == mess.LiteralShape && spelling == "false":
		return s.text("button.no", &data{})
	}
	return strings.Join(v.Strings(), ", ")
}

// withDetails gives a card formatted text: the fenced code in its body, and then the blocks.
func (s *Set) withDetails(card channels.Card, blocks []markdown.Block) channels.Card {
	if body := markdown.ParseFences(card.Body); channels.HoldsCode(body...) {
		card.Body, blocks = "", slices.Concat(body, blocks)
	}
	if card.Details = blocks; len(blocks) > 0 {
		card.More = s.More
	}
	return card
}

// More says how many lines of a text follow the part that is shown.
func (s *Set) More(lines int) string { return oneLine(s.text("card.more", &data{Total: lines})) }
