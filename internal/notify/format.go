// Package notify reads the rules by which one client words its notes: prose for
// the model to follow, or a JSON template that the client fills in. It runs where
// the agent does, so the repository and the machine are the agent's.
package notify

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"messrelay/config"
	"messrelay/internal/plaintext"
	"messrelay/internal/secret"
	"messrelay/mess"
)

// Format is a client's rules. The zero value is prose, with the built-in ones.
type Format struct {
	// File holds the rules, if a file does.
	File string
	// Template is nil in prose mode.
	Template *Template
	// Broken is why a template cannot be used. No note may then be sent.
	Broken error
	// Warnings name each source that was passed over, and why.
	Warnings []string
	// Webhook, if set, gets the notes in place of the tenant's channels.
	Webhook secret.Text

	prose   string
	fetched bool
}

const builtIn = "Use send to tell people what needs no answer: you have finished, are blocked, or something important happened. " +
	"One note an event, under 1000 characters: the status, a short summary, then what you need. No raw logs."

// Instructions are for the model.
func (f Format) Instructions() string {
	switch {
	case f.Broken != nil:
		return "The send tool does not work until your user mends its template: " + f.Broken.Error()
	case f.Template != nil:
		return f.Template.instructions()
	case f.prose != "":
		return f.prose
	}
	return builtIn
}

// String names the mode and the source. It leaves out each URL, which may be a secret.
func (f Format) String() string {
	if !f.Webhook.IsZero() {
		return f.source() + ", sent to NOTIFY_HUMAN_WEBHOOK_URL"
	}
	return f.source()
}

func (f Format) source() string {
	switch {
	case f.Template != nil || f.Broken != nil:
		return "template from " + f.File
	case f.File != "":
		return "prose from " + f.File
	case f.fetched:
		return "prose from NOTIFY_HUMAN_INSTRUCTIONS_URL"
	}
	return "built-in prose"
}

// Load takes the rules from the file, else from the URL, else the built-in ones.
func Load(ctx context.Context, from config.Notify) Format {
	f := Format{Webhook: from.Webhook}
	if from.File != "" && f.read(from) {
		return f
	}
	if !from.URL.IsZero() {
		text, err := fetch(ctx, from.URL.Reveal())
		if err != nil {
			f.Warnings = append(f.Warnings, fmt.Sprintf("NOTIFY_HUMAN_INSTRUCTIONS_URL was passed over: %v", err))
		}
		f.prose, f.fetched = plaintext.Clean(text), err == nil
	}
	return f
}

// read reports whether the file decides the format. A template of the same stem
// wins over prose.
func (f *Format) read(from config.Notify) bool {
	path, template := from.File, from.File
	if extension := filepath.Ext(path); !strings.EqualFold(extension, ".json") {
		template = strings.TrimSuffix(path, extension) + ".json"
	}
	text, err := readFile(template)
	if !errors.Is(err, fs.ErrNotExist) {
		if f.File = template; err == nil {
			f.Template, err = parseTemplate(text, from)
		}
		if err != nil {
			f.Broken = mess.Refuse(mess.Invalid, "the template %s is broken: %v; mend it, and restart the MCP client", template, err)
		}
		return true
	}
	if text, err = readFile(path); err != nil {
		f.Warnings = append(f.Warnings, fmt.Sprintf("NOTIFY_HUMAN_INSTRUCTIONS_FILE was passed over: %v", err))
		return false
	}
	f.File, f.prose = path, plaintext.Clean(text)
	return true
}
