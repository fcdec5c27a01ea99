package slack

import (
	"context"
	"io"
	"regexp"
	"slices"
	"strings"
)

const maxSubtitles = 1 << 20

// transcription is what Slack heard in a recording, or the start of that.
type transcription struct {
	Status  string `json:"status"`
	Preview struct {
		Content string `json:"content"`
		HasMore bool   `json:"has_more"`
	} `json:"preview"`
}

func (t transcription) pending() bool { return t.Status == "processing" }

// cue matches one subtitle of a WebVTT file: the lines that follow a line of times.
var cue = regexp.MustCompile(`-->.*((?:\n.+)+)`)

// transcript returns all that Slack heard, or else its start with an ellipsis.
func (p *Platform) transcript(ctx context.Context, f file) string {
	start := f.Transcription.Preview
	if !start.HasMore {
		return start.Content
	}
	subtitles, err := p.subtitles(ctx, f)
	var words []string
	for _, found := range cue.FindAllStringSubmatch(strings.ReplaceAll(subtitles, "\r", ""), -1) {
		// A dash in front marks a speaker's turn.
		words = append(words, strings.Fields(strings.TrimPrefix(markup.ReplaceAllString(found[1], ""), "\n- "))...)
	}
	if err != nil || len(words) == 0 {
		return start.Content + "…"
	}
	return entities.Replace(strings.Join(words, " "))
}

func (p *Platform) subtitles(ctx context.Context, f file) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	body, err := p.fetch(ctx, file{URL: f.Subtitles})
	if err != nil {
		return "", err
	}
	defer body.Close()
	text, err := io.ReadAll(io.LimitReader(body, maxSubtitles))
	return string(text), err
}

// recording is a message with a clip, and the card that it stands under.
type recording struct {
	under spot
	message
}

func (s *session) awaitTranscripts(under spot, m message) {
	for _, f := range m.Files {
		if f.Transcription.pending() {
			s.untranscribed.Add(f.ID, recording{under, m})
		} else {
			s.untranscribed.Remove(f.ID)
		}
	}
}

// onFileChange passes on a transcript that came after its message, as an edit.
func (s *session) onFileChange(ctx context.Context, id string) error {
	r, awaited := s.untranscribed.Get(id)
	if !awaited {
		return nil
	}
	changed, err := s.fileInfo(ctx, id)
	if err != nil || changed.Transcription.Preview.Content == "" {
		return s.failed("read a transcript", except(err, "file_not_found", "file_deleted"))
	}
	r.Files = slices.Clone(r.Files)
	r.Files[slices.IndexFunc(r.Files, func(f file) bool { return f.ID == id })] = changed
	reply := s.reply(ctx, s.self.Load(), r.under, r.message)
	reply.Edited = s.opts.Clock.Now()
	if err := s.handler.Hear(ctx, reply); err != nil {
		return err
	}
	s.awaitTranscripts(r.under, r.message)
	return nil
}
