package slack

import (
	"cmp"
	"context"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"

	"messrelay/channels"
	"messrelay/internal/plaintext"
)

// file is an attachment as Slack describes it.
type file struct {
	ID      string `json:"id"`
	Name    string `json:"name"`
	Title   string `json:"title"`
	AltText string `json:"alt_txt"`
	Size    int64  `json:"size"`
	Mode    string `json:"mode"`
	Type    string `json:"filetype"`
	// Subtype is set for a clip that was recorded in Slack.
	Subtype    string `json:"subtype"`
	Access     string `json:"file_access"`
	IsExternal bool   `json:"is_external"`
	// URL is empty in the stub that stands for a file in a shared channel.
	URL       string `json:"url_private"`
	Thumb360  string `json:"thumb_360"`
	Thumb480  string `json:"thumb_480"`
	Thumb720  string `json:"thumb_720"`
	Thumb960  string `json:"thumb_960"`
	Thumb1024 string `json:"thumb_1024"`

	Transcription transcription `json:"transcription"`
	Subtitles     string        `json:"vtt"`
}

func (p *Platform) fileInfo(ctx context.Context, id string) (file, error) {
	var answer struct {
		File file `json:"file"`
	}
	err := p.call(ctx, "files.info", url.Values{"file": {id}}, &answer)
	return answer.File, err
}

// readFile adds a file to what was said. A stub that cannot be resolved now is left to Download.
func (p *Platform) readFile(ctx context.Context, s *said, f file) {
	if f.URL == "" && f.obstacle() == "" {
		if whole, err := p.fileInfo(ctx, f.ID); err == nil {
			f = whole
		}
	}
	switch {
	case f.obstacle() != "":
		s.unreadable(f.obstacle())
	case f.IsExternal:
		s.add(channels.Link, "", plaintext.Lines(entities.Replace(cmp.Or(f.Title, f.Name)), f.URL))
	default:
		s.files = append(s.files, f.toDownload())
		if description := f.description(); description != "" {
			s.add(channels.Caption, "", f.Name+": "+description)
		}
		s.add(channels.Transcript, "", p.transcript(ctx, f))
	}
}

// obstacle names a file whose content the bot cannot have.
func (f file) obstacle() string {
	var what string
	switch {
	case f.Mode == "tombstone":
		what = "a deleted file"
	case f.Mode == "hidden_by_limit", slices.Contains([]string{"access_denied", "file_not_found", "not_visible"}, f.Access):
		what = "a file that Slack hides from the bot"
	case f.Type == "quip", f.Type == "canvas":
		what = "a canvas"
	case f.Type == "list":
		what = "a list"
	default:
		return ""
	}
	if f.Title != "" {
		what += " (" + entities.Replace(f.Title) + ")"
	}
	return what
}

// description is the title and alternative text that the person gave. Slack makes a
// title from the name, and a clip's from the time.
func (f file) description() string {
	title := entities.Replace(f.Title)
	if f.Subtype != "" || title == f.Name || title == strings.TrimSuffix(f.Name, path.Ext(f.Name)) {
		title = ""
	}
	return plaintext.Lines(title, f.AltText)
}

// toDownload gives every image its thumbnail, since only its bytes will tell whether it is HEIC.
func (f file) toDownload() channels.File {
	out := channels.File{
		Name:   cmp.Or(f.Name, f.ID),
		Size:   f.Size,
		Source: url.Values{"id": {f.ID}, "url": {f.URL}, "size": {strconv.FormatInt(f.Size, 10)}}.Encode(),
	}
	if thumbnail := cmp.Or(f.Thumb1024, f.Thumb960, f.Thumb720, f.Thumb480, f.Thumb360); thumbnail != "" {
		out.Thumbnail = url.Values{"url": {thumbnail}}.Encode()
	}
	return out
}
