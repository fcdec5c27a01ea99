package pushsim

import (
	"bytes"
	"crypto/ecdh"
	"io"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"testing"

	webpush "github.com/SherClockHolmes/webpush-go"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestItDecryptsTheExampleOfRFC8291(t *testing.T) {
	key := must(ecdh.P256().NewPrivateKey(must(encoding.DecodeString("q1dXpw3UpT5VOmu_cf_v6ih07Aems3njxI-JWgLcM94"))))
	body := must(encoding.DecodeString("DGv6ra1nlYgDCS1FRnbzlwAAEABBBP4z9KsN6nGRTbVYI_c7VJSPQTBtkgcy27mlmlMoZIIgDll6e3vCYLocInmYWAmS6TlzAC8wEqKK6PBru3jl7A_" +
		"yl95bQpu6cVPTpK4Mqgkf1CXztLVBSt2Ks3oZwbuwXPXLWyouBWLVWGNWQexSgSxsj_Qulcy4a-fN"))
	if got := must(decrypt(body, key, must(encoding.DecodeString("BTBZMqHH6r4Tts7J_aSIgg")))); string(got) != "When I grow up, I want to be a watermelon" {
		t.Errorf("got %q", got)
	}
}

func push(t *testing.T, d *Device, o webpush.Options) {
	to := webpush.Subscription{Endpoint: d.Endpoint, Keys: webpush.Keys{P256dh: d.P256dh, Auth: d.Auth}}
	response, err := webpush.SendNotification([]byte(`{"title":"Está fechada? 🚪"}`), &to, &o)
	if err != nil {
		t.Fatal(err)
	}
	_ = response.Body.Close()
}

type spoiler func(*http.Request) (*http.Response, error)

func (s spoiler) Do(r *http.Request) (*http.Response, error) { return s(r) }

func TestItRefusesWhatARealServiceWould(t *testing.T) {
	s := New(t)
	private, public, _ := webpush.GenerateVAPIDKeys()
	otherPrivate, _, _ := webpush.GenerateVAPIDKeys()
	d := s.Subscribe(public)
	send := func(change func(*webpush.Options), spoil func(*http.Request)) {
		o := webpush.Options{TTL: 60, Subscriber: "a@example.com", VAPIDPublicKey: public, VAPIDPrivateKey: private}
		o.HTTPClient = spoiler(func(r *http.Request) (*http.Response, error) {
			if spoil != nil {
				spoil(r)
			}
			return s.Client().Do(r)
		})
		if change != nil {
			change(&o)
		}
		push(t, d, o)
	}
	send(nil, nil)
	good := d.Next(t.Context())
	body := func(data []byte) func(*http.Request) {
		return func(r *http.Request) { r.Body = io.NopCloser(bytes.NewReader(data)) }
	}
	for want, c := range map[string]struct {
		change func(*webpush.Options)
		spoil  func(*http.Request)
	}{
		"TTL":       {change: func(o *webpush.Options) { o.TTL = 0 }},
		"topic":     {change: func(o *webpush.Options) { o.Topic = "abcde" }},
		"too large": {change: func(o *webpush.Options) { o.RecordSize = 4097 }},
		"signature": {change: func(o *webpush.Options) { o.VAPIDPrivateKey = otherPrivate }},
		"claims":    {change: func(o *webpush.Options) { o.Subscriber = "mailto:a@example.com" }},
		"urgency":   {spoil: func(r *http.Request) { r.Header.Set("Urgency", "now") }},
		"salt":      {spoil: body(good.Sealed)},
		"decrypt":   {spoil: body(append(bytes.Clone(good.Sealed[:len(good.Sealed)-1]), ^good.Sealed[len(good.Sealed)-1]))},
	} {
		if send(c.change, c.spoil); !strings.Contains(strings.Join(s.TakeViolations(), ""), want) || len(d.Unread()) > 0 {
			t.Errorf("%s: it was not refused for that", want)
		}
	}
}

func TestHTTPECEAgrees(t *testing.T) {
	const folder = "testdata/node"
	if _, err := os.Stat(folder + "/node_modules"); err != nil {
		t.Skip("needs Node.js, and `npm ci` in " + folder)
	}
	s := New(t)
	private, public, _ := webpush.GenerateVAPIDKeys()
	d := s.Subscribe(public)
	push(t, d, webpush.Options{HTTPClient: s.Client(), RecordSize: 2048, TTL: 60, Subscriber: "a@example.com", VAPIDPublicKey: public, VAPIDPrivateKey: private})
	sent := d.Next(t.Context())
	node := exec.CommandContext(t.Context(), "node", "decrypt.js", encoding.EncodeToString(d.Key.Bytes()), d.Auth)
	node.Dir, node.Stdin = folder, bytes.NewReader(sent.Sealed)
	if got, err := node.CombinedOutput(); err != nil || !bytes.Equal(got, sent.Plain) || sent.Title != "Está fechada? 🚪" {
		t.Errorf("http_ece read %q (%v), and we read %q", got, err, sent.Plain)
	}
}
