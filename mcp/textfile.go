package mcp

import (
	"context"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"

	"messrelay/internal/plaintext"
	"messrelay/mess"
)

func isText(mediaType string) bool {
	kind, format, _ := strings.Cut(mediaType, "/")
	format = format[strings.LastIndex(format, "+")+1:]
	return kind == "text" || slices.Contains([]string{"json", "x-ndjson", "xml", "yaml", "javascript", "x-subrip"}, format)
}

// textPage returns a text file from cursor on, which counts bytes of UTF-8.
func (a attachment) textPage(ctx context.Context, cursor string) (resource, error) {
	offset, err := parseOffset(cursor)
	if err != nil {
		return resource{}, err
	}
	content, err := a.open(ctx, false)
	if err != nil {
		return resource{}, err
	}
	defer content.Close()
	decoded := plaintext.NewReader(content)
	if _, err := io.CopyN(io.Discard, decoded, int64(offset)); errors.Is(err, io.EOF) {
		return resource{}, errBadCursor
	} else if err != nil {
		return resource{}, err
	}
	ahead, err := io.ReadAll(io.LimitReader(decoded, maxBody+1))
	if err != nil {
		return resource{}, err
	}

	for limit := maxBody; ; limit = limit * 7 / 8 {
		text := wholeLines(string(ahead), limit)
		page := a.description(a.mediaType()).With("text", a.fence.around(fromFile, mess.Text(plaintext.Clean(text))))
		if size(page) > maxBody {
			continue
		}
		if len(text) < len(ahead) {
			page = continued(page, strconv.Itoa(offset+len(text)))
		}
		return described(page), nil
	}
}

// wholeLines returns up to limit bytes of text, ending with a line if one ends near there.
func wholeLines(text string, limit int) string {
	kept := prefix(text, limit)
	if end := strings.LastIndexByte(kept, '\n'); len(kept) < len(text) && end > limit/2 {
		return kept[:end+1]
	}
	return kept
}
