package config

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"regexp"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"

	"messrelay/internal/configtext"
)

var (
	// A ${NAME} is swapped for a marked name before parsing, because its braces
	// would break an unquoted value inside {…} or […].
	markedReference = regexp.MustCompile("\uE000([A-Za-z0-9_]+)\uE001")

	syntaxError = regexp.MustCompile(`^yaml: (?:line (\d+): )?([^']*)`)
)

// parseFile returns the config file's one document. A missing file is an empty one.
func (l *loader) parseFile() (root setting, readable bool) {
	root = setting{l: l, inFile: true}
	data, err := l.readFile(l.config.File)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		root.fail("cannot be read: %v", err)
		return root, false
	}
	text := configtext.Reference.ReplaceAllString(configtext.YAML(data), "\uE000${1}\uE001")
	decoder := yaml.NewDecoder(strings.NewReader(text))
	for {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return root, true
		} else if err != nil {
			root.failSyntax(err)
			return setting{l: l, inFile: true}, false
		}
		switch found := root.child("", document.Content[0]); {
		case !found.given():
		case root.given():
			found.fail("a second document starts here; remove the --- above it")
		default:
			root = found
		}
	}
}

func (s setting) failSyntax(err error) {
	cause := "it cannot be parsed"
	if found := syntaxError.FindStringSubmatch(err.Error()); found != nil {
		s.line, _ = strconv.Atoi(found[1])
		cause = cmp.Or(strings.TrimSpace(found[2]), cause)
	}
	fix := "check the indentation, quotes and brackets near here"
	switch {
	case strings.Contains(cause, "escape"), strings.Contains(cause, "hexdecimal"):
		fix = "put a path with backslashes in single quotes"
	case strings.Contains(cause, "cannot start any token"), strings.Contains(cause, "tab"):
		fix = "indent with spaces, not tabs, and quote a value that starts with @ or %"
	case strings.Contains(cause, "UTF-8"), strings.Contains(cause, "control char"):
		fix = "save the file as UTF-8"
	}
	s.fail("not valid YAML (%s); %s", cause, fix)
}

// expand fills in the variables that text refers to.
func (s setting) expand(text string) string {
	return markedReference.ReplaceAllStringFunc(text, func(marked string) string {
		if s.l.stored != nil {
			s.operatorOnly("a variable")
			return ""
		}
		name := markedReference.FindStringSubmatch(marked)[1]
		s.l.expanded[name] = true
		value := clean(s.l.env(name))
		if value == "" {
			s.fail("the variable %s is not set", name)
		}
		return value
	})
}
