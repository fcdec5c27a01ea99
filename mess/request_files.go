package mess

import (
	"io"
	"slices"
	"strings"
)

// maxInlineFile is what fits a message once it is base64.
const maxInlineFile = 11 << 20

// FileEntry makes the entry that carries a file's bytes, for files, context or content.
func FileEntry(name string, content io.Reader) (Value, error) {
	data, err := io.ReadAll(io.LimitReader(content, maxInlineFile+1))
	if len(data) > maxInlineFile {
		return Value{}, refuse(OverLimit, "%s is over the %d MiB that a request can carry: send a smaller file, or a link in its context", name, maxInlineFile>>20)
	}
	return Map(Field{"file", Map().WithText("name", name).WithText("data", newDataURI("", data))}), err
}

// fileEntries reads a request's files, giving each that is only a path to read.
func fileEntries(files Value, read func(path string) (Value, error)) ([]Value, error) {
	entries := slices.Clone(files.unwrappedList("files").Items())
	if len(entries) > MaxFiles {
		return nil, refuse(OverLimit, "a request can show at most %d files, and this has %d; send fewer", MaxFiles, len(entries))
	}
	for i, entry := range entries {
		if _, inline := inlineFile(entry); inline {
			continue
		}
		entries[i] = Map(Field{"file", entry})
		if _, inline := inlineFile(entries[i]); inline {
			continue
		}
		path, _ := entry.under("path", "file")
		var err error
		if entries[i], err = read(strings.TrimSpace(path.String())); err != nil {
			return nil, err
		}
	}
	return entries, nil
}

// tidyFiles moves files into context, where every MESS tool looks for them.
func tidyFiles(body Value) (Value, error) {
	entries, err := fileEntries(body.Get("files"), func(path string) (Value, error) {
		return Value{}, refuse(Invalid, "files: %.80q is not the file itself, and paths are read only by `mess-relay mcp` over stdio and by "+
			"`mess-relay ask`; send {name: NAME, data: BASE64} instead", path)
	})
	return withList(body.Without("files"), "context", slices.Concat(body.Get("context").Items(), entries)), err
}

// ReadFiles returns a submission with each path in its requests' files replaced by the
// FileEntry that read gives. It is for the process on the agent's own machine. Text that
// names no paths or is not valid comes back as it is, for ParseSubmission to judge.
func ReadFiles(text string, read func(path string) (Value, error)) (string, error) {
	if len(text) > MaxBytes {
		return "", errTooManyBytes
	}
	documents, _ := ParseDocuments([]byte(unfence(text)))
	var written []string
	paths := 0
	for _, document := range documents {
		items, re, invalid := splitItems(document.Value)
		for i, item := range items {
			body, unreadable := withIntent(item.Body)
			if item.Kind != RequestKind || unreadable != nil {
				continue
			}
			entries, err := fileEntries(body.Get("files"), func(path string) (Value, error) { paths++; return read(path) })
			if err != nil {
				return "", err
			}
			items[i].Body = withList(body, "files", entries)
		}
		if invalid == nil {
			document.Value = withList(Map(), "re", Texts(re...).Items()).With("MESS", ItemList(items))
		}
		written = append(written, document.Value.YAML())
	}
	if paths == 0 {
		return text, nil
	}
	return strings.Join(written, "---\n"), nil
}
