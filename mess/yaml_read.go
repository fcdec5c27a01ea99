package mess

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"gopkg.in/yaml.v3"
)

// Document is one document of a YAML stream.
type Document struct {
	Value Value
	Line  int
}

var (
	byteOrderMark = []byte("\uFEFF")
	// Files that were joined together have a mark at the start of each part.
	laterMark = regexp.MustCompile(`(?m)^(---[ \t]*\r?\n)\x{FEFF}|^\x{FEFF}(---)`)
)

// ParseDocuments reads JSON, or a YAML stream without its blank documents.
func ParseDocuments(data []byte) ([]Document, error) { return parseDocuments(data, newBudget()) }

// parseDocuments spends one budget on the whole stream.
func parseDocuments(data []byte, left *budget) ([]Document, error) {
	done, err := reserveMemory(data)
	if err != nil {
		return nil, err
	}
	defer done()
	data = bytes.TrimPrefix(data, byteOrderMark)
	if bytes.Contains(data, byteOrderMark) {
		data = laterMark.ReplaceAll(data, []byte("$1$2"))
	}
	// JSON goes first because yaml.v3 refuses some of its escapes.
	if json.Valid(data) {
		v, err := readJSON(data, left)
		if err != nil || v.IsZero() {
			return nil, err
		}
		return []Document{{v, 1}}, nil
	}

	unspent := *left
	documents, err := parseYAML(data, left)
	if CodeOf(err) == Invalid && utf8.Valid(data) && !bytes.Contains(data, []byte(hiddenMark)) {
		if hidden := questionMarks.ReplaceAllFunc(data, hideMarks); len(hidden) > len(data) {
			documents, err = parseYAML(hidden, &unspent)
			for i, d := range documents {
				documents[i].Value = d.Value.MapText(strings.NewReplacer(hiddenMark, "?").Replace)
			}
		}
	}
	return documents, err
}

// yaml.v3 fails on {intent: Is it closed?}, which is valid YAML, so a second try
// hides the question marks that follow a word behind a private-use character.
const hiddenMark = "\uF8F0"

var questionMarks = regexp.MustCompile(`[^\s\[{,?]\?+`)

func hideMarks(text []byte) []byte { return bytes.ReplaceAll(text, []byte("?"), []byte(hiddenMark)) }

func parseYAML(data []byte, left *budget) ([]Document, error) {
	hidden, changed := withPlaceholders(data)
	documents, err := decodeYAML(hidden, left)
	if changed {
		for i, d := range documents {
			documents[i].Value = d.Value.MapText(withoutPlaceholders)
		}
	}
	return documents, err
}

func decodeYAML(data []byte, left *budget) ([]Document, error) {
	var documents []Document
	for stream := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var root yaml.Node
		err := stream.Decode(&root)
		if errors.Is(err, io.EOF) {
			return documents, nil
		}
		if err != nil {
			return nil, explainYAML(err, data)
		}
		node := root.Content[0]
		v, err := fromNode(node, left, 0)
		if err != nil {
			return nil, err
		}
		if !v.IsZero() {
			documents = append(documents, Document{v, node.Line})
		}
	}
}

const noBreakFix = "replace the no-break spaces after colons with ordinary ones"

func explainYAML(err error, data []byte) error {
	cause := strings.TrimPrefix(err.Error(), "yaml: ")
	fix := "check the indentation, and put text that holds : or # or starts with a sign in double quotes"
	switch {
	case strings.Contains(cause, "exceeded max depth"):
		return tooDeep(maxDepth)
	case strings.Contains(cause, "mapping values are not allowed"):
		fix = `put text that holds ": " in double quotes`
	case strings.Contains(cause, "tab character"), strings.Contains(cause, "cannot start any token"):
		fix = "indent with spaces, not tabs, and put text that starts with a sign in double quotes"
	case strings.Contains(cause, "UTF-8"), strings.Contains(cause, "control characters"):
		fix = "save it as UTF-8, without control characters"
		bad := bytes.IndexFunc(data, func(r rune) bool { return r == utf8.RuneError || unicode.IsControl(r) && !unicode.IsSpace(r) })
		cause = fmt.Sprintf("line %d: %s", 1+bytes.Count(data[:max(bad, 0)], []byte("\n")), cause)
	}
	if bytes.Contains(data, []byte(":\u00A0")) {
		fix = noBreakFix
	} else if bytes.HasPrefix(data, []byte("```")) || bytes.Contains(data, []byte("\n```")) {
		fix = "remove the lines of ``` around the text, and any words outside them"
	}
	// yaml.v3 leaves out the number of the first line.
	if !strings.HasPrefix(cause, "line ") && !strings.Contains(cause, "anchor") {
		cause = "line 1: " + cause
	}
	return refuse(Invalid, "not valid YAML (%s): %s", cause, fix)
}

func fromNode(n *yaml.Node, left *budget, depth int) (Value, error) {
	if err := left.spend(depth); err != nil {
		return Value{}, err
	}
	switch n.Kind {
	case yaml.AliasNode:
		v, err := fromNode(n.Alias, left, depth)
		if err != nil {
			return Value{}, err
		}
		return v, left.spendAlias(v, n.Line)
	case yaml.SequenceNode:
		if err := left.affords(len(n.Content)); err != nil {
			return Value{}, err
		}
		var items []Value
		for _, child := range n.Content {
			item, err := fromNode(child, left, depth+1)
			if err != nil {
				return Value{}, err
			}
			items = append(items, item)
		}
		return List(items...), nil
	case yaml.MappingNode:
		return fromMapping(n, left, depth)
	}
	switch tag := n.ShortTag(); {
	case tag == "!!null":
		return Value{}, nil
	case tag != "!!str" && isLiteral(n.Value):
		return literal(n.Value), nil
	case n.Style == 0 && numberSign.MatchString(n.LineComment):
		return Text(n.Value + " " + n.LineComment), nil
	}
	return Text(n.Value), nil
}

// numberSign starts what YAML calls a comment, and whoever wrote "locker #4" does not.
var numberSign = regexp.MustCompile(`^#\d`)

func fromMapping(n *yaml.Node, left *budget, depth int) (Value, error) {
	if err := left.affords(len(n.Content) / 2); err != nil {
		return Value{}, err
	}
	var fields []Field
	for i := 0; i+1 < len(n.Content); i += 2 {
		key := n.Content[i]
		if key.Kind != yaml.ScalarNode {
			return Value{}, refuse(Invalid, "line %d: a key must be plain text; put text that holds braces or brackets in double quotes", key.Line)
		}
		value, err := fromNode(n.Content[i+1], left, depth+1)
		if err != nil {
			return Value{}, err
		}
		fields = append(fields, Field{key.Value, value})
	}
	if i := repeatedKey(fields); i >= 0 {
		return Value{}, refuse(Invalid, "line %d: the key %q stands twice; keep one", n.Content[2*i].Line, fields[i].Key)
	}
	return Map(fields...), nil
}

// isLiteral reports whether YAML reads this, unquoted, as a number or a boolean.
func isLiteral(spelling string) bool {
	switch plainTag(spelling) {
	case "!!int", "!!float", "!!bool":
		return true
	}
	return false
}

func plainTag(spelling string) string {
	return (&yaml.Node{Kind: yaml.ScalarNode, Value: spelling}).ShortTag()
}
