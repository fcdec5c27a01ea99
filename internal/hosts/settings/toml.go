package settings

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

func decodeTOML(text string, into any) error {
	err := toml.Unmarshal([]byte(text), into)
	if bad, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := bad.Position()
		return fmt.Errorf("line %d: %s", line, strings.TrimPrefix(bad.Error(), "toml: "))
	}
	return err
}

// encodeTOML writes anew each table with a header of two keys, such as [servers.mine], that
// has changed. It refuses a file in which that does not give what was wanted.
func encodeTOML(text string, was, now Table) (string, error) {
	header := ""
	for _, c := range changes("", was, now) {
		keys := append(strings.Split(c.Key, "."), "")
		if name := "[" + keys[0] + "." + keys[1] + "]"; name != header {
			table, _ := (&File{now: now}).Get(keys[:2]...).(Table)
			var body strings.Builder
			if table != nil {
				body.WriteString(name + "\n")
				if err := toml.NewEncoder(&body).SetTablesInline(true).Encode(table); err != nil {
					return "", err
				}
			}
			header, text = name, replaceTable(text, keys[0], keys[1], body.String())
		}
	}
	var got Table
	if decodeTOML(text, &got) != nil || len(changes("", got, now)) > 0 {
		return "", fmt.Errorf("it can be edited only if it has %s as a table with that header; write it so, and try again", header)
	}
	return text, nil
}

var (
	anyHeader     = regexp.MustCompile(`^\s*\[.*\]\s*(#.*)?\s*$`)
	lastBlankLine = regexp.MustCompile(`(^|\n)\n$`)
)

// replaceTable puts body where the table and those within it stood, or else at the end.
func replaceTable(text, outer, inner, body string) string {
	ours := regexp.MustCompile(fmt.Sprintf(`^\s*\[\s*["']?%s["']?\s*\.\s*["']?%s["']?\s*[.\]]`, regexp.QuoteMeta(outer), regexp.QuoteMeta(inner)))
	// between is the blank lines and comments since the last setting, which belong to what follows.
	var out, between string
	inside, removes := false, body == ""
	for line := range strings.Lines(text) {
		if bare := strings.TrimSpace(line); bare == "" || bare[0] == '#' {
			between += line
			continue
		}
		wasInside := inside
		if anyHeader.MatchString(line) {
			inside = ours.MatchString(line)
		}
		switch {
		case !inside:
			out += between + line
		case !wasInside && removes:
			out += lastBlankLine.ReplaceAllString(between, "$1")
		case !wasInside:
			out, body = out+between+body, ""
		}
		between = ""
	}
	if out += between; body != "" && out != "" {
		out = strings.TrimSuffix(out, "\n") + "\n\n"
	}
	return out + body
}
