package templates

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"text/template"
	"text/template/parse"
	"time"

	"messrelay/channels"
	"messrelay/internal/plaintext"
)

// What one rendering of overridden pieces may take.
const (
	maxBytes = 4 << 20
	maxSteps = 20_000
	maxDepth = 16
)

var errRunaway = errors.New("it makes too much text or never ends; look for a huge range, or a piece that calls itself")

const timeLayout = "Mon 2 Jan, 15:04 MST"

// renderer runs one piece at a time. Fields reach it through its funcs and
// never through the text, so no value can forge one.
type renderer struct {
	library  *library
	template *template.Template
	run
}

// run is the state of one rendering.
type run struct {
	data        *data
	text        []byte
	fields      []channels.Field
	takesFields bool

	bytes, steps, depth int
}

func newRenderer(l *library) *renderer {
	r := &renderer{library: l}
	r.template = template.New("").Funcs(r.funcs())
	for name, tree := range l.pieces {
		template.Must(r.template.AddParseTree(name, tree))
	}
	return r
}

func (r *renderer) render(name string, d *data) (output, error) {
	r.run = run{data: d, takesFields: makesFields(name)}
	defer func() { r.run = run{} }()
	text, err := r.piece(name)
	switch {
	case errors.Is(err, errRunaway):
		return output{}, fmt.Errorf("%s: %q was stopped: %w", r.library.pieces.place(name), name, errRunaway)
	case err != nil:
		return output{}, err
	case r.takesFields && text != "":
		return output{}, fmt.Errorf(`%s: %q can only add fields, but it printed text; write {{field "Name" "value"}}`, r.library.pieces.place(name), name)
	}
	return output{text, r.fields}, nil
}

// Write takes what the running piece prints.
func (r *renderer) Write(p []byte) (int, error) {
	if err := r.spend(len(p)); err != nil {
		return 0, err
	}
	r.text = append(r.text, p...)
	return len(p), nil
}

func (r *renderer) spend(bytes int) error {
	r.bytes += bytes
	r.steps++
	if r.library.bounded && (r.bytes > maxBytes || r.steps > maxSteps || r.depth > maxDepth) {
		return errRunaway
	}
	return nil
}

func (r *renderer) funcs() template.FuncMap {
	return template.FuncMap{
		"field":     r.field,
		"timeField": r.timeField,
		"piece":     r.piece,
		"lines":     func(parts ...string) (string, error) { return r.made(plaintext.Lines(parts...)) },
		"oneLine":   oneLine,
		"plural":    plural,

		// The built-in funcs that make text count too: a loop could grow a variable unseen.
		"printf":   func(format string, args ...any) (string, error) { return r.made(fmt.Sprintf(format, args...)) },
		"print":    r.counted(fmt.Sprint),
		"println":  r.counted(fmt.Sprintln),
		"html":     r.counted(template.HTMLEscaper),
		"js":       r.counted(template.JSEscaper),
		"urlquery": r.counted(template.URLQueryEscaper),
	}
}

func (r *renderer) made(text string) (string, error) { return text, r.spend(len(text)) }

func (r *renderer) counted(build func(...any) string) func(...any) (string, error) {
	return func(args ...any) (string, error) { return r.made(build(args...)) }
}

// piece returns the text of a piece instead of printing it.
func (r *renderer) piece(name string) (string, error) {
	tree := r.library.pieces[name]
	if tree == nil {
		return "", r.library.pieces.unknown(name)
	}
	if nodes := tree.Root.Nodes; len(nodes) == 1 && nodes[0].Type() == parse.NodeText {
		return r.made(strings.TrimSpace(string(nodes[0].(*parse.TextNode).Text)))
	}
	start := len(r.text)
	r.depth++
	err := r.template.ExecuteTemplate(r, name, r.data)
	r.depth--
	text := strings.TrimSpace(string(r.text[start:]))
	r.text = r.text[:start]
	return text, err
}

func (r *renderer) field(name, value string) (string, error) {
	return "", r.add(channels.Field{Name: name, Value: value})
}

func (r *renderer) timeField(name string, at time.Time, layout ...string) (string, error) {
	f := channels.Field{Name: name, Time: at}
	if !at.IsZero() {
		f.Value = at.Format(cmp.Or(cmp.Or(layout...), timeLayout))
	}
	return "", r.add(f)
}

func (r *renderer) add(f channels.Field) error {
	if !r.takesFields {
		return errors.New(`fields can be added only by "card.fields" and the "field." pieces`)
	}
	// Platforms refuse a field without a name or a value.
	f.Name, f.Value = cmp.Or(oneLine(f.Name), "·"), strings.TrimSpace(f.Value)
	if f.Value != "" {
		r.fields = append(r.fields, f)
	}
	return r.spend(len(f.Name) + len(f.Value))
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

func plural(count int, one, many string) string {
	if count == 1 {
		return "1 " + one
	}
	return fmt.Sprint(count, " ", many)
}
