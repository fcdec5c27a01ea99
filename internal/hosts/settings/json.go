package settings

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/tailscale/hujson"
)

// decodeJSON allows comments and trailing commas, as some hosts do.
func decodeJSON(text string, into any) error {
	if strings.TrimSpace(text) == "" {
		return nil
	}
	// Each hook reads a file that may be large, and hujson is much slower.
	err := json.Unmarshal([]byte(text), into)
	if _, lax := errors.AsType[*json.SyntaxError](err); !lax {
		return err
	}
	data, err := hujson.Standardize([]byte(text + "\n")) // A last comment needs its line end.
	if err != nil {
		return errors.New(strings.TrimPrefix(err.Error(), "hujson: "))
	}
	return json.Unmarshal(data, into)
}

var indented = regexp.MustCompile(`(?m)^([ \t]+)"`)

func encodeJSON(text string, was, now Table) (string, error) {
	if strings.TrimSpace(text) == "" {
		text = "{}\n"
	}
	root, err := hujson.Parse([]byte(text + "\n"))
	if err != nil {
		return "", err
	}
	e := editor{unit: "  "}
	if found := indented.FindStringSubmatch(text); found != nil {
		e.unit = found[1]
	}
	e.edit(&root, was, now, "")
	return strings.TrimSuffix(root.String(), "\n"), nil
}

// editor changes only the parts of a syntax tree that differ.
type editor struct{ unit string }

func (e editor) edit(node *hujson.Value, was, now any, indent string) {
	if reflect.DeepEqual(was, now) {
		return
	}
	object, isObject := node.Value.(*hujson.Object)
	array, isArray := node.Value.(*hujson.Array)
	nowTable, staysTable := now.(Table)
	nowList, staysList := now.([]any)
	switch {
	case isObject && staysTable:
		wasTable, _ := was.(Table)
		e.editObject(object, wasTable, nowTable, indent)
	case isArray && staysList:
		e.editArray(array, items(was), nowList, indent)
	default:
		node.Value = e.fresh(now, indent).Value
	}
}

func (e editor) editObject(object *hujson.Object, was, now Table, indent string) {
	var kept []hujson.ObjectMember
	list := layout{indent: indent, unit: e.unit}
	for _, m := range object.Members {
		key := m.Name.Value.(hujson.Literal).String()
		if value, stays := now[key]; stays {
			list.keep(&m.Name)
			e.edit(&m.Value, was[key], value, indent+e.unit)
			kept = append(kept, m)
		} else {
			list.drop(m.Name)
		}
	}
	list.end(object.AfterExtra, len(kept))
	for _, key := range slices.Sorted(maps.Keys(now)) {
		if _, had := was[key]; !had {
			m := hujson.ObjectMember{Name: hujson.Value{Value: hujson.String(key)}, Value: e.fresh(now[key], indent+e.unit)}
			m.Name.BeforeExtra, m.Value.BeforeExtra = list.add(), hujson.Extra(" ")
			kept = append(kept, m)
		}
	}
	if len(kept) > 0 && len(object.Members) > 0 {
		endLike(&kept[len(kept)-1].Value, object.Members[len(object.Members)-1].Value)
	}
	object.Members, object.AfterExtra = kept, list.tail
}

func (e editor) editArray(array *hujson.Array, was, now []any, indent string) {
	var kept []hujson.Value
	list := layout{indent: indent, unit: e.unit}
	for i, item := range array.Elements {
		if len(now) > 0 && i < len(was) && reflect.DeepEqual(was[i], now[0]) {
			list.keep(&item)
			kept, now = append(kept, item), now[1:]
		} else {
			list.drop(item)
		}
	}
	list.end(array.AfterExtra, len(kept))
	for _, value := range now {
		item := e.fresh(value, indent+e.unit)
		item.BeforeExtra = list.add()
		kept = append(kept, item)
	}
	if len(kept) > 0 && len(array.Elements) > 0 {
		endLike(&kept[len(kept)-1], array.Elements[len(array.Elements)-1])
	}
	array.Elements, array.AfterExtra = kept, list.tail
}

// endLike gives the last member a trailing comma if the former one had it, which is what an
// AfterExtra means there.
func endLike(last *hujson.Value, former hujson.Value) {
	if former.AfterExtra == nil {
		last.AfterExtra = nil
	} else if last.AfterExtra == nil {
		last.AfterExtra = hujson.Extra{}
	}
}

func (e editor) fresh(value any, indent string) hujson.Value {
	text, _ := json.MarshalIndent(value, indent, e.unit) // It was decoded, or is ours.
	node, _ := hujson.Parse(text)
	return node
}

// layout keeps the comments between the members of an object or array in place while
// members come and go.
type layout struct {
	indent, unit string
	// tail is the comments and space that have no member after them yet.
	tail hujson.Extra
	// oneLine is set if the members stand on the line of their bracket.
	oneLine bool
}

func comments(extra hujson.Extra) string { return strings.TrimRight(string(extra), " \t\n") }

func (l *layout) drop(first hujson.Value) { l.tail = append(l.tail, comments(first.BeforeExtra)...) }

func (l *layout) keep(first *hujson.Value) {
	first.BeforeExtra = l.before(first.BeforeExtra)
	l.tail, l.oneLine = nil, !strings.Contains(string(first.BeforeExtra), "\n")
}

// before puts the tail ahead of extra, and ends a comment's line if extra would not.
func (l *layout) before(extra hujson.Extra) hujson.Extra {
	if len(l.tail) > 0 && !strings.HasPrefix(string(extra), "\n") {
		l.tail = append(l.tail, '\n')
	}
	return append(l.tail, extra...)
}

func (l *layout) end(after hujson.Extra, kept int) {
	if l.tail = l.before(after); kept == 0 && comments(l.tail) == "" {
		l.tail = nil
	}
}

// add returns what goes before a new last member.
func (l *layout) add() hujson.Extra {
	said := comments(l.tail)
	if l.oneLine && said == "" {
		return hujson.Extra(" ")
	}
	l.tail = hujson.Extra(cmp.Or(string(l.tail[len(said):]), "\n"+l.indent))
	return hujson.Extra(said + "\n" + l.indent + l.unit)
}
