package config

import (
	"fmt"
	"iter"
	"regexp"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"gopkg.in/yaml.v3"

	"messrelay/internal/configtext"
)

// A section is a map with known keys.
type section struct {
	setting
	values map[string]setting
}

func (s setting) section(known []string) section {
	values := map[string]setting{}
	for key, node := range s.entries() {
		typed := key.text()
		i := slices.IndexFunc(known, func(k string) bool { return configtext.FoldKey(k) == configtext.FoldKey(typed) })
		if i < 0 {
			key.fail("unknown key %s; the nearest known key is %q", showWord(typed), nearest(typed, known))
		} else if first, seen := values[known[i]]; seen {
			key.fail("%s is already set on line %d", known[i], first.line)
		} else {
			values[known[i]] = s.child(known[i], node)
		}
	}
	return section{s, values}
}

func (s section) get(key string) setting {
	if value, ok := s.values[key]; ok {
		return value
	}
	return s.child(key, nil)
}

// entries yields a map's keys and values, then those of maps merged in with <<.
func (s setting) entries() iter.Seq2[setting, *yaml.Node] {
	return func(yield func(setting, *yaml.Node) bool) {
		var visited []*yaml.Node
		var earlier []string
		for queue := []setting{s}; len(queue) > 0; queue = queue[1:] {
			m := queue[0]
			if !m.given() || slices.Contains(visited, m.node) {
				continue
			}
			visited = append(visited, m.node)
			if !m.is(yaml.MappingNode) {
				m.fail("must hold lines of the form key: value")
				continue
			}
			if !m.bounded(len(earlier) + len(m.node.Content)/2) {
				return
			}
			overridden := slices.Clone(earlier)
			for pair := range slices.Chunk(m.node.Content, 2) {
				if pair[0].Tag == "!!merge" {
					queue = append(queue, s.child("", pair[1]).list()...)
				} else if !slices.Contains(overridden, pair[0].Value) && !yield(s.child("", pair[0]), pair[1]) {
					return
				}
				earlier = append(earlier, pair[0].Value)
			}
		}
	}
}

var safeName = regexp.MustCompile(`^[a-z0-9][a-z0-9_-]{0,63}$`)

// IsName reports whether a tenant, a channel or an executor may have a name.
func IsName(name string) bool { return safeName.MatchString(name) }

const nameRule = "a name is up to 64 letters, digits, - and _, and starts with a letter or digit"

// named yields the entries of a map whose keys are names, in lower case.
func (s setting) named() iter.Seq2[string, setting] {
	return func(yield func(string, setting) bool) {
		lines := map[string]int{}
		for key, node := range s.entries() {
			name := strings.ToLower(key.text())
			if !safeName.MatchString(name) {
				key.fail(nameRule)
				continue
			}
			if line, seen := lines[name]; seen {
				key.fail("%s is already defined on line %d", name, line)
				continue
			}
			lines[name] = key.line
			entry := s.child(name, node)
			entry.line = key.line
			if !yield(name, entry) {
				return
			}
		}
	}
}

var leadingWord = regexp.MustCompile(`^[\pL_-]{0,20}`)

// showWord quotes a key or a name only as far as it reads like a word: a
// missing space or a stray comma can make a token part of one.
func showWord(text string) string {
	word := leadingWord.FindString(text)
	if rest := text[len(word):]; len(rest) > 2 {
		return fmt.Sprintf("%q", word+"…")
	}
	return fmt.Sprintf("%q", text)
}

func nearest(typed string, known []string) string {
	typed = configtext.FoldKey(leadingWord.FindString(typed))
	return slices.MinFunc(known, func(a, b string) int {
		return levenshtein.ComputeDistance(typed, configtext.FoldKey(a)) - levenshtein.ComputeDistance(typed, configtext.FoldKey(b))
	})
}
