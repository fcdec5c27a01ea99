package setup

import (
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"messrelay/internal/configtext"
	"messrelay/internal/plaintext"
)

// document is a config file under edit. What is not set stays as it was written.
type document struct {
	root *yaml.Node
	// comments are the file's whole-line comments, none of which may get lost.
	comments []string
	crlf     bool
}

// The YAML library would drop blank lines, and trip over ${NAME} inside braces,
// so both are disguised while it has the text.
const blankMark = "#mess-relay:blank"

var (
	markedReference = regexp.MustCompile(`mess-relay-variable-(\w+)-end`)
	blankLine       = regexp.MustCompile(`(?m)^[ \t]*\n`)
	markedBlank     = regexp.MustCompile(`(?m)\n*^ *` + blankMark + `\n+`)
	commentLine     = regexp.MustCompile(`(?m)^[ \t]*(#.*?)[ \t]*$`)
	blockScalar     = regexp.MustCompile(`(?m)[:-] +[|>][+\d-]* *(#.*)?$`)
)

func parseDocument(data []byte) (*document, error) {
	d := &document{crlf: strings.Contains(plaintext.Decode(data), "\r\n")}
	text := configtext.YAML(data)
	for _, found := range commentLine.FindAllStringSubmatch(text, -1) {
		d.comments = append(d.comments, found[1])
	}
	text = configtext.Reference.ReplaceAllString(text, "mess-relay-variable-${1}-end")
	// In a block scalar, a mark would become part of the value.
	if !blockScalar.MatchString(text) {
		text = blankLine.ReplaceAllString(text, blankMark+"\n")
	}
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		d.root = &yaml.Node{}
		switch err := decoder.Decode(d.root); {
		case errors.Is(err, io.EOF):
			d.root = &yaml.Node{Kind: yaml.DocumentNode, Content: []*yaml.Node{{Kind: yaml.MappingNode}}}
			return d, nil
		case err != nil:
			return nil, err
		case d.root.Content[0].Kind == yaml.MappingNode:
			return d, nil
		}
	}
}

func (d *document) bytes() ([]byte, error) {
	untagMerges(d.root)
	var out strings.Builder
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	if err := errors.Join(encoder.Encode(d.root), encoder.Close()); err != nil {
		return nil, err
	}
	text := markedReference.ReplaceAllString(out.String(), "$${${1}}")
	text = strings.Trim(markedBlank.ReplaceAllString(text, "\n\n"), "\n") + "\n"
	for _, comment := range slices.Backward(d.comments) {
		if !strings.Contains(text, comment) {
			text = comment + "\n" + text
		}
	}
	if d.crlf {
		text = strings.ReplaceAll(text, "\n", "\r\n")
	}
	return []byte(text), nil
}

// untagMerges keeps "<<" from being written as "!!merge <<".
func untagMerges(node *yaml.Node) {
	if node.Tag == "!!merge" {
		node.Tag = ""
	}
	for _, child := range node.Content {
		untagMerges(child)
	}
}

// mapping is a map in a document.
type mapping struct{ node *yaml.Node }

// index finds a key in any of the spellings that the config takes, or returns -1.
func (m mapping) index(key string) int {
	for i := 0; i < len(m.node.Content); i += 2 {
		if configtext.FoldKey(m.node.Content[i].Value) == configtext.FoldKey(key) {
			return i
		}
	}
	return -1
}

func (d *document) has(path ...string) bool {
	node := d.root.Content[0]
	for _, key := range path {
		if node.Kind == yaml.AliasNode {
			node = node.Alias
		}
		i := mapping{node}.index(key)
		if node.Kind != yaml.MappingNode || i < 0 {
			return false
		}
		node = node.Content[i+1]
	}
	return true
}

// at returns the map at a path, making what is missing.
func (d *document) at(path ...string) mapping {
	m := mapping{d.root.Content[0]}
	for _, key := range path {
		m = m.child(key)
	}
	return m
}

func (m mapping) child(key string) mapping {
	node := m.value(key)
	switch node.Kind {
	case yaml.MappingNode:
	case yaml.AliasNode:
		// Others share what it points to, so the change goes on top of a merge.
		shared := *node
		*node = yaml.Node{Kind: yaml.MappingNode, Content: []*yaml.Node{{Kind: yaml.ScalarNode, Value: "<<"}, &shared}}
	default:
		replace(node, yaml.Node{Kind: yaml.MappingNode})
	}
	if len(node.Content) == 0 {
		node.Style = 0
	}
	return mapping{node}
}

func (m mapping) value(key string) *yaml.Node {
	if m.index(key) < 0 {
		m.node.Content = append(m.node.Content, scalar(key), &yaml.Node{})
	}
	return m.node.Content[m.index(key)+1]
}

func (m mapping) set(key, text string) { replace(m.value(key), *scalar(text)) }

// setList removes the key for an empty list.
func (m mapping) setList(key string, texts []string) {
	if len(texts) == 0 {
		m.remove(key)
		return
	}
	list := yaml.Node{Kind: yaml.SequenceNode, Style: yaml.FlowStyle}
	for _, text := range texts {
		list.Content = append(list.Content, scalar(text))
	}
	replace(m.value(key), list)
}

// setInstead sets a key in the place of any of the others, with their comments.
func (m mapping) setInstead(key, text string, others ...string) {
	for _, other := range others {
		if i := m.index(other); i >= 0 && m.index(key) < 0 {
			m.node.Content[i].Value = key
		}
		m.remove(other)
	}
	m.set(key, text)
}

func (m mapping) remove(key string) {
	if i := m.index(key); i >= 0 {
		m.node.Content = slices.Delete(m.node.Content, i, i+2)
	}
}

func scalar(text string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text}
}

func replace(node *yaml.Node, with yaml.Node) {
	with.Anchor, with.HeadComment, with.LineComment, with.FootComment = node.Anchor, node.HeadComment, node.LineComment, node.FootComment
	*node = with
}
