package slack_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"messrelay/channels"
	"messrelay/channels/slack"
	"messrelay/internal/testing/sim"
	"messrelay/internal/testing/sim/slacksim"
)

const jpeg = "\xff\xd8\xff\xe0 a closed door"

func photo() sim.File { return sim.File{Name: "door.jpg", Type: "image/jpeg", Data: []byte(jpeg)} }

// shared returns a file of Ana's as the relay gets it.
func (o *office) shared(upload slacksim.Upload) channels.File {
	o.Helper()
	post, card := o.post()
	o.chat.Share(o.ana, card, "", upload)
	return o.history(post)[0].Files[0]
}

func (o *office) downloads(file channels.File, want string) {
	o.Helper()
	got, err := o.download(file)
	must(o, err)
	equal(o, "content", got, want)
}

func TestAStubIsResolvedAtOnceOrWhenDownloaded(t *testing.T) {
	o := newOffice(t, socketOptions)
	file := o.shared(slacksim.Upload{File: photo(), Stub: true})
	equal(t, "name", file.Name, "door.jpg")
	o.downloads(file, jpeg)

	o.chat.Inject(sim.Fault{Call: "files.info", Effect: sim.Unavailable})
	o.downloads(o.shared(slacksim.Upload{File: photo(), Stub: true}), jpeg)
}

func TestAHEICNamedPNGComesWithItsThumbnail(t *testing.T) {
	o := newOffice(t, socketOptions)
	heic := sim.File{Name: "door.png", Type: "image/png", Data: []byte("\x00\x00\x00\x18ftypheic")}
	file := o.shared(slacksim.Upload{File: heic, Thumbnail: []byte(jpeg)})
	o.downloads(file, string(heic.Data))
	o.downloads(channels.File{Source: file.Thumbnail}, jpeg)
}

func TestAVoiceClipIsAFile(t *testing.T) {
	o := newOffice(t, socketOptions)
	o.downloads(o.shared(slacksim.Upload{File: sim.File{Name: "clip.m4a", Type: "audio/mp4", Data: []byte("hum")}, Voice: true}), "hum")
}

func TestAFileKeptElsewhereGetsNoToken(t *testing.T) {
	o := newOffice(t, socketOptions)
	post, card := o.post()
	o.chat.Share(o.ana, card, "", slacksim.Upload{File: photo(), External: true})
	reply := o.history(post)[0]
	equal(t, "files", len(reply.Files), 0)
	_, address, _ := strings.Cut(reply.Parts[0].Text, "\n")
	_, err := o.download(channels.File{Source: url.Values{"url": {address}}.Encode()})
	o.fails(err, channels.Rejected, "outside Slack")
}

func TestARedirectToTheSignInPageNamesTheScope(t *testing.T) {
	o := newOffice(t, socketOptions)
	file := o.shared(slacksim.Upload{File: photo()})
	o.chat.RemoveScope("files:read")
	_, err := o.download(file)
	o.fails(err, channels.Temporary, "sign-in page", "files:read")
}

// officeAt points the bot at a server of the test's own in place of Slack.
func officeAt(t *testing.T, handler http.HandlerFunc) (o *office, address string) {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return newOffice(t, func(chat *slacksim.Server) slack.Options {
		opts := socketOptions(chat)
		opts.APIURL = server.URL + "/api"
		return opts
	}), server.URL
}

func TestAnExpiredLinkIsRenewed(t *testing.T) {
	o, address := officeAt(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/api/files.info":
			_, _ = io.WriteString(w, `{"ok":true,"file":{"id":"F1","url_private":"http://`+r.Host+`/new"}}`)
		case "/new":
			_, _ = io.WriteString(w, jpeg)
		default:
			http.NotFound(w, r)
		}
	})
	o.downloads(channels.File{Source: url.Values{"id": {"F1"}, "url": {address + "/old"}}.Encode()}, jpeg)
}

func TestNoRedirectTakesTheTokenToAnotherHost(t *testing.T) {
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the redirect was followed") }))
	defer other.Close()
	o, address := officeAt(t, func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, other.URL, http.StatusTemporaryRedirect)
	})
	_, err := o.download(channels.File{Source: url.Values{"url": {address + "/file"}}.Encode()})
	o.fails(err, channels.Rejected)
	_, err = o.bot.PostCard(o.ctx, "C1", sampleCard("card1"))
	o.fails(err, channels.Temporary, "307")
}

func upload(name, content string) channels.Upload {
	return channels.Upload{Name: name, Size: int64(len(content)), Open: func() (io.ReadCloser, error) {
		return io.NopCloser(strings.NewReader(content)), nil
	}}
}

func TestARemarkThatIsSentAgainUploadsItsFilesOnce(t *testing.T) {
	o := newOffice(t, socketOptions)
	post, card := o.post()
	remark := channels.Remark{Key: "remark1", Text: "Like this", Files: []channels.Upload{upload("door.jpg", jpeg), upload("empty.txt", "")}}
	must(t, o.bot.Say(o.ctx, post, channels.Remark{Key: "remark0", Text: "First"}))
	o.chat.Inject(sim.Fault{Call: "chat.postMessage", Effect: sim.LostRequest})
	o.fails(o.bot.Say(o.ctx, post, remark), channels.Uncertain)
	must(t, o.bot.Say(o.ctx, post, remark))

	thread := o.chat.Thread(card)
	equal(t, "messages", len(thread), 3)
	equal(t, "files", len(thread[1].Files), 1)
	says(t, thread[2].Text, "Like this", "empty.txt (0 B)")
}
