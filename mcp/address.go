package mcp

import (
	"net/url"
	"strings"

	"messrelay/mess"
)

const (
	threadScheme  = "thread"
	contentScheme = "content"
	helpScheme    = "mess"

	helpPage   = "help"
	notifyPage = "notify"
	helpURI    = helpScheme + "://" + helpPage

	envelopePart = "envelope"
	latestPart   = "latest"
)

// address is a resource's URI, taken apart.
type address struct {
	scheme, ref string
	// part is an attachment's name, or what is wanted of a thread.
	part   string
	cursor string
}

func parseAddress(uri string) (address, error) {
	rest, cursor, _ := strings.Cut(uri, "?cursor=")
	scheme, path, _ := strings.Cut(rest, "://")
	segments := strings.Split(strings.TrimSuffix(path, "/"), "/")
	for i, segment := range segments {
		if plain, err := url.PathUnescape(segment); err == nil {
			segments[i] = plain
		}
	}
	at := address{scheme: strings.ToLower(scheme), ref: segments[0], cursor: cursor}
	if len(segments) > 1 {
		at.part = segments[len(segments)-1]
	}
	switch {
	case at.ref == "":
	case at.scheme == helpScheme && (at.ref == helpPage || at.ref == notifyPage) && at.part == "",
		at.scheme == threadScheme && len(segments) <= 2 && (at.part == "" || at.part == envelopePart || at.part == latestPart),
		at.scheme == contentScheme && len(segments) <= 3 && at.part != "":
		return at, nil
	}
	return address{}, mess.Refuse(mess.Invalid,
		"%q is not a resource; use content://{ref}/{name}, thread://{ref}, thread://{ref}/envelope, thread://{ref}/latest or %s",
		cut(uri, maxNameBytes), helpURI)
}

func contentURI(ref mess.Ref, name string) mess.Value {
	const longestURI = 1200 // a ref, and a file name of 255 escaped bytes
	return prose(contentScheme+"://"+escape(string(ref))+"/"+escape(name), longestURI)
}

// escape leaves only the characters that a URI template's variable matches.
func escape(segment string) string { return strings.ReplaceAll(url.QueryEscape(segment), "+", "%20") }
