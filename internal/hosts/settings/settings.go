// Package settings edits other programs' JSON and TOML files, and leaves their order,
// layout and comments as they are.
package settings

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/moby/sys/atomicwriter"

	"messrelay/internal/plaintext"
)

// Table is a JSON object or a TOML table. Its values are Tables, []any and scalars.
type Table = map[string]any

// File is a settings file and the edits that have not been saved.
type File struct {
	Path     string
	text     string
	was, now Table
}

// Open reads a file. One that is missing or blank has no settings.
func Open(path string) (*File, error) {
	f := &File{Path: path}
	var err error
	if f.text, err = read(path); err != nil {
		return nil, err
	}
	return f, errors.Join(decode(path, f.text, &f.was), decode(path, f.text, &f.now))
}

// Read decodes a file that will not be edited.
func Read(path string, into any) error {
	text, err := read(path)
	if err != nil {
		return err
	}
	return decode(path, text, into)
}

func read(path string) (string, error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return plaintext.Decode(data), err
}

func isTOML(path string) bool { return filepath.Ext(path) == ".toml" }

func decode(path, text string, into any) error {
	decode := decodeJSON
	if isTOML(path) {
		decode = decodeTOML
	}
	if err := decode(text, into); err != nil {
		return fmt.Errorf("%s: %w; mend that and try again", path, err)
	}
	return nil
}

// Get returns the value under a path of keys, or nil.
func (f *File) Get(keys ...string) any {
	var value any = f.now
	for _, key := range keys {
		table, _ := value.(Table)
		value = table[key]
	}
	return value
}

// Set puts a value under a path of keys. Nil removes the key, and the tables that this empties.
func (f *File) Set(value any, keys ...string) error {
	now, err := with(f.now, value, keys)
	if err != nil {
		return fmt.Errorf("%s: %w; mend that and try again", f.Path, err)
	}
	f.now = now
	return nil
}

func with(table Table, value any, keys []string) (Table, error) {
	key, old := keys[0], table[keys[0]]
	if len(keys) > 1 {
		inner, isTable := old.(Table)
		if !isTable && old != nil {
			return nil, fmt.Errorf("%s must hold keys and values", key)
		}
		changed, err := with(inner, value, keys[1:])
		if err != nil || reflect.DeepEqual(inner, changed) {
			return table, err
		}
		if value = changed; len(changed) == 0 {
			value = nil
		}
	}
	if value == nil && old == nil {
		return table, nil
	}
	edited := Table{}
	maps.Copy(edited, table)
	if edited[key] = value; value == nil {
		delete(edited, key)
	}
	return edited, nil
}

// Change is a value that an edit adds or removes.
type Change struct {
	Added bool `json:"added"`
	// Key is a path, joined by dots. For an item of a list it is the list's.
	Key string `json:"key"`
	// Value is JSON.
	Value string `json:"value,omitempty"`
}

// Changes lists what saving would do.
func (f *File) Changes() []Change { return changes("", f.was, f.now) }

func changes(key string, was, now any) (all []Change) {
	wasTable, _ := was.(Table)
	nowTable, _ := now.(Table)
	if wasTable != nil || nowTable != nil {
		names := slices.AppendSeq(slices.Collect(maps.Keys(wasTable)), maps.Keys(nowTable))
		slices.Sort(names)
		for _, name := range slices.Compact(names) {
			all = append(all, changes(strings.TrimPrefix(key+"."+name, "."), wasTable[name], nowTable[name])...)
		}
		return all
	}
	note := func(added bool, these, others []any) {
		for _, value := range these {
			if i := slices.IndexFunc(others, func(other any) bool { return reflect.DeepEqual(value, other) }); i >= 0 {
				others = slices.Delete(slices.Clone(others), i, i+1)
			} else {
				text, _ := json.Marshal(value) // It was decoded, or is ours.
				all = append(all, Change{added, key, string(text)})
			}
		}
	}
	note(false, items(was), items(now))
	note(true, items(now), items(was))
	return all
}

func items(value any) []any {
	if list, isList := value.([]any); isList || value == nil {
		return list
	}
	return []any{value}
}

// Text returns the file as Save would write it.
func (f *File) Text() (string, error) {
	encode := encodeJSON
	if isTOML(f.Path) {
		encode = encodeTOML
	}
	text, err := encode(strings.ReplaceAll(f.text, "\r\n", "\n"), f.was, f.now)
	if err != nil {
		return "", fmt.Errorf("%s: %w", f.Path, err)
	}
	if strings.Contains(f.text, "\r\n") {
		text = strings.ReplaceAll(text, "\n", "\r\n")
	}
	return text, nil
}

// Save writes the edits, if there are any. With private, only the user can then read the file.
func (f *File) Save(private bool) error {
	if len(f.Changes()) == 0 {
		return nil
	}
	text, err := f.Text()
	if err != nil {
		return err
	}
	path, mode := f.Path, fs.FileMode(0o600)
	// Settings are often links into a repository of dotfiles.
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	if info, err := os.Stat(path); err == nil && !private {
		mode = info.Mode().Perm()
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return atomicwriter.WriteFile(path, []byte(text), mode)
}
