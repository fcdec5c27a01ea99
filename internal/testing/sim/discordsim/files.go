package discordsim

import (
	"bytes"
	"cmp"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"image"
	_ "image/gif" // Discord measures these three formats
	_ "image/jpeg"
	_ "image/png"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"strconv"
	"strings"
	"time"

	"messrelay/internal/testing/sim"
)

const linkLifetime = 24 * time.Hour

var unsafeInFilename = regexp.MustCompile(`[^A-Za-z0-9._-]`)

type attachment struct {
	ID          string  `json:"id"`
	Filename    string  `json:"filename"`
	Title       string  `json:"title,omitempty"`
	Description string  `json:"description,omitempty"`
	ContentType string  `json:"content_type,omitempty"`
	Size        int     `json:"size"`
	URL         string  `json:"url"`
	ProxyURL    string  `json:"proxy_url"`
	Width       int     `json:"width,omitempty"`
	Height      int     `json:"height,omitempty"`
	Duration    float64 `json:"duration_secs,omitempty"`
	Waveform    []byte  `json:"waveform,omitempty"`
	Ephemeral   bool    `json:"ephemeral,omitempty"`
}

type upload struct {
	attachment
	// given is the name under which it was sent.
	given string
	path  string
	data  []byte
}

// ExpireLinks makes every attachment URL handed out so far answer 404. Fetching
// the message again gives one that works.
func (s *Server) ExpireLinks() {
	defer s.write()()
	s.linkKey = rand.Text()
}

func (s *Server) addUpload(folder string, c *channel, f sim.File) *upload {
	// Only ASCII is left in a file's name. One that has changed is kept as its title.
	id, extension := s.newID(), path.Ext(f.Name)
	title := strings.TrimSuffix(f.Name, extension)
	name := cmp.Or(unsafeInFilename.ReplaceAllString(strings.ReplaceAll(title, " ", "_"), ""), id) + extension
	u := &upload{attachment: attachment{ID: id, Filename: name, ContentType: f.Type, Size: len(f.Data)}, given: f.Name, data: f.Data}
	if name != f.Name {
		u.Title = title
	}
	u.path = "/" + folder + "/" + c.ID + "/" + u.ID + "/" + name
	if size, _, err := image.DecodeConfig(bytes.NewReader(f.Data)); err == nil {
		u.Width, u.Height = size.Width, size.Height
	}
	s.uploads[u.ID] = u
	return u
}

func (s *Server) signed(u *upload) attachment {
	now := s.clock.Now()
	expires, issued := strconv.FormatInt(now.Add(linkLifetime).Unix(), 16), strconv.FormatInt(now.Unix(), 16)
	a, link := u.attachment, url.URL{Path: u.path}
	a.URL = fmt.Sprintf("%s%s?ex=%s&is=%s&hm=%s&", s.http.URL, link.EscapedPath(), expires, issued, s.signature(u.path, expires, issued))
	a.ProxyURL = a.URL
	return a
}

func (s *Server) signature(path, expires, issued string) string {
	mac := hmac.New(sha256.New, []byte(s.linkKey))
	mac.Write([]byte(path + " " + expires + " " + issued))
	return hex.EncodeToString(mac.Sum(nil))
}

func (s *Server) serveFile(w http.ResponseWriter, r *http.Request) {
	unlock := s.write()
	if r.Header.Get("Authorization") != "" {
		s.Violate("GET %s: a token was sent to the file host", r.URL.Path)
	}
	answer := s.withFault(sim.Download, func() response { return s.file(r) })
	unlock()
	answer.header.Set("Content-Length", strconv.Itoa(len(answer.body)))
	s.send(w, r, answer)
}

func (s *Server) file(r *http.Request) response {
	query, u := r.URL.Query(), s.uploads[r.PathValue("id")]
	expires, err := strconv.ParseInt(query.Get("ex"), 16, 64)
	genuine := query.Get("hm") == s.signature(r.URL.Path, query.Get("ex"), query.Get("is"))
	if u == nil || err != nil || !genuine || s.clock.Now().Unix() >= expires {
		return rawResponse(http.StatusNotFound, "text/plain", []byte("This content is no longer available."))
	}
	return rawResponse(http.StatusOK, cmp.Or(u.ContentType, "application/octet-stream"), u.data)
}
