package config

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"

	"messrelay/internal/configtext"
)

// A setting is one variable, or one place in the file. Reading a bad one
// records a problem and gives the zero value. Problems never repeat a value,
// since any of them may be a token in the wrong place.
type setting struct {
	l      *loader
	name   string
	inFile bool
	line   int
	node   *yaml.Node
}

func (l *loader) variable(name string) setting {
	s := setting{l: l, name: name}
	if value := clean(l.env(name)); value != "" {
		s.node = &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: value}
	}
	return s
}

func (s setting) child(key string, node *yaml.Node) setting {
	s.name, s.node = strings.Trim(s.name+"."+key, "."), node
	if node != nil {
		s.line = node.Line
		if node.Kind == yaml.AliasNode {
			s.node = node.Alias
			// Aliases of aliases can make a short text take for ever to read.
			s = s.operatorOnly("an anchor")
		}
	}
	return s
}

func (s setting) fail(format string, args ...any) {
	var where string
	switch {
	case s.l.stored != nil:
		// A form has no lines, so the key alone says where.
		if s.name == "" {
			where = fmt.Sprintf("settings:%d: ", s.line)
		}
	case s.inFile && s.line > 0:
		where = fmt.Sprintf("%s:%d: ", s.l.config.File, s.line)
	case s.inFile:
		where = s.l.config.File + ": "
	}
	if s.name != "" {
		where += s.name + ": "
	}
	s.l.problems = append(s.l.problems, problem{s.line, where + fmt.Sprintf(format, args...), s.l.within})
}

// given is false for a setting that is absent or blank.
func (s setting) given() bool {
	if s.node == nil {
		return false
	}
	return s.node.Kind != yaml.ScalarNode || s.node.Tag != "!!null" && strings.TrimSpace(s.node.Value) != ""
}

func (s setting) is(kind yaml.Kind) bool { return s.given() && s.node.Kind == kind }

// required reports a setting that is missing, saying what belongs there.
func (s setting) required(what string) setting {
	if !s.given() {
		s.fail("missing; give %s", what)
	}
	return s
}

// text returns a single value as it was typed, so a long number is never rounded.
func (s setting) text() string {
	if !s.given() {
		return ""
	}
	if !s.is(yaml.ScalarNode) {
		s.fail("must be a single value")
		return ""
	}
	return clean(s.expand(s.node.Value))
}

// clean drops the spaces and quotes that come along with a pasted value.
func clean(text string) string {
	text = strings.TrimSpace(configtext.Tidy(text))
	for _, pair := range [][2]string{{`"`, `"`}, {"'", "'"}, {"“", "”"}, {"‘", "’"}, {"`", "`"}} {
		if inner, ok := strings.CutPrefix(text, pair[0]); ok && strings.HasSuffix(inner, pair[1]) {
			return clean(strings.TrimSuffix(inner, pair[1]))
		}
	}
	return text
}

// list takes a list, a lone value, or values with commas between them.
func (s setting) list() []setting {
	var items []setting
	switch {
	case s.is(yaml.SequenceNode):
		for i, node := range s.node.Content {
			var number string
			if s.l.stored != nil && node.Kind == yaml.MappingNode {
				number = strconv.Itoa(i + 1)
			}
			items = append(items, s.child(number, node))
		}
	case s.is(yaml.ScalarNode):
		for part := range strings.SplitSeq(s.text(), ",") {
			items = append(items, s.child("", &yaml.Node{Kind: yaml.ScalarNode, Value: part, Line: s.line}))
		}
	default:
		items = append(items, s)
	}
	if !s.bounded(len(items)) {
		return nil
	}
	return slices.DeleteFunc(items, func(item setting) bool { return !item.given() })
}

func (s setting) texts() []string {
	var texts []string
	for _, item := range s.list() {
		texts = append(texts, item.text())
	}
	return texts
}

// choose returns which of the names s gives.
func (s setting) choose(kind string, names []string) string {
	name := strings.ToLower(s.text())
	switch {
	case name == "" || slices.Contains(names, name):
		return name
	case len(names) == 0:
		s.fail("there is no %s %s, nor any other", kind, showWord(name))
	default:
		s.fail("there is no %s %s; use one of %s", kind, showWord(name), strings.Join(names, ", "))
	}
	return ""
}
