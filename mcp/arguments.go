package mcp

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"messrelay/mess"
)

// arguments are a call's, in their order and without the blank ones. Clients
// and models are loose with types, so each accessor takes what can be meant.
type arguments struct{ mess.Value }

func parseArguments(raw []byte) (arguments, error) {
	documents, err := mess.ParseDocuments(raw)
	if err != nil || len(documents) == 0 {
		return arguments{}, err
	}
	return argumentsOf(documents[0].Value)
}

// wrappers are what models put around all of the arguments.
var wrappers = []string{"arguments", "args", "parameters", "params", "input", "properties", "request"}

func argumentsOf(given mess.Value) (arguments, error) {
	if given.Shape() == mess.TextShape {
		if documents, err := mess.ParseDocuments([]byte(given.Scalar())); err == nil && len(documents) == 1 {
			given = documents[0].Value
		}
	}
	if given.Shape() != mess.MapShape {
		return arguments{}, mess.Refuse(mess.Invalid, "the arguments must be an object of names and values")
	}
	var kept []mess.Field
	for _, f := range given.Fields() {
		if blank := f.Value.IsZero() || f.Value.Shape() == mess.TextShape && strings.TrimSpace(f.Value.Scalar()) == ""; !blank {
			kept = append(kept, f)
		}
	}
	return arguments{mess.Map(kept...)}, nil
}

// unwrapped returns the arguments inside a wrapper, with those beside it.
func (a arguments) unwrapped() (arguments, error) {
	for _, key := range wrappers {
		inner, beside := a.Get(key).Decoded(), a.Without(key).Fields()
		if inner.Shape() == mess.MapShape && !slices.ContainsFunc(beside, func(f mess.Field) bool { return !inner.Get(f.Key).IsZero() }) {
			return argumentsOf(mess.Map(slices.Concat(inner.Fields(), beside)...))
		}
	}
	return a, nil
}

// word returns an argument that names something, or "".
func (a arguments) word(name string) string {
	if given := a.single(name); !given.IsBlank() {
		return strings.TrimSpace(given.String())
	}
	return ""
}

// single returns an argument that should be one value, out of any list or map around it.
func (a arguments) single(name string) mess.Value {
	if inner := a.Get(name).Decoded().Unwrapped(name); inner.Scalar() != "" {
		return inner
	}
	return a.Get(name)
}

// text returns an argument as it was written, or laid out for reading if it is no text.
func (a arguments) text(name string) string { return a.Get(name).Prose(name) }

func (a arguments) flag(name string, absent bool) (bool, error) {
	truth, ok := a.single(name).Flag()
	switch given := a.word(name); {
	case given == "":
		return absent, nil
	case !ok:
		return false, mess.Refuse(mess.Invalid, "%s must be true or false, not %q", name, given)
	}
	return truth, nil
}

// count returns a whole number, or zero.
func (a arguments) count(name string) (int, error) {
	n, err := strconv.Atoi(cmp.Or(strings.TrimSuffix(a.word(name), ".0"), "0"))
	if err != nil || n < 0 {
		return 0, mess.Refuse(mess.Invalid, "%s must be a whole number from 0, not %q", name, a.word(name))
	}
	return n, nil
}

func (a arguments) ref() string { return strings.TrimPrefix(a.word("ref"), threadScheme+"://") }

// duration reads seconds, or a duration such as 5m. True stands for the default
// wait, and anything past most is most.
func (a arguments) duration(name string, absent, most time.Duration) (time.Duration, error) {
	given := a.word(name)
	if fields := a.Get(name).Decoded().Fields(); len(fields) == 1 && fields[0].Key != "value" && fields[0].Key != name {
		given = fields[0].Value.String() + " " + fields[0].Key // as in {seconds: 30}
	}
	if given == "" {
		return absent, nil
	}
	if seconds, err := strconv.ParseFloat(given, 64); err == nil && seconds >= 0 {
		return time.Duration(math.Min(seconds, most.Seconds()) * float64(time.Second)), nil
	}
	if d, err := mess.ParseDuration(given); err == nil && d >= 0 {
		return min(d, most), nil
	}
	switch truth, ok := a.single(name).Truth(); {
	case ok && truth:
		return defaultWait, nil
	case ok:
		return 0, nil
	}
	return 0, mess.Refuse(mess.Invalid, "%s must be a number of seconds from 0 to %.0f, not %q", name, most.Seconds(), given)
}
