// Package pushsim is a Web Push service on loopback, with the browsers behind it. It is as
// strict as the strictest real one, and what those accept in silence fails the test too.
package pushsim

import (
	"bytes"
	"context"
	"crypto/ecdh"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"testing"

	"messrelay/channels"
	"messrelay/internal/testing/sim"
)

var encoding = base64.RawURLEncoding

// Server is the push service.
type Server struct {
	sim.Monitor
	*httptest.Server
	t   testing.TB
	mux *http.ServeMux

	mu    sync.Mutex
	salts map[string]bool
}

// New starts a Server, which ends with the test.
func New(t testing.TB) *Server {
	s := &Server{t: t, mux: http.NewServeMux(), salts: map[string]bool{}}
	s.Server = httptest.NewTLSServer(s.mux)
	t.Cleanup(func() {
		s.Close()
		for _, violation := range s.Violations() {
			t.Error("push service: " + violation)
		}
	})
	return s
}

// CertificateFile writes the Server's certificate, for a process's SSL_CERT_FILE.
func (s *Server) CertificateFile() string {
	path := filepath.Join(s.t.TempDir(), "push.pem")
	if err := os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.Certificate().Raw}), 0o600); err != nil {
		s.t.Fatal(err)
	}
	return path
}

// Device is a browser's subscription.
type Device struct {
	channels.Subscription
	// Key is what it decrypts with.
	Key *ecdh.PrivateKey

	server    *Server
	senderKey string
	pushes    []Push
	read      int
	faults    []Fault
	ended     bool
}

// Push is a message that was accepted.
type Push struct {
	Header http.Header
	// Sealed is the body as it came, and Plain what the service worker gets.
	Sealed, Plain []byte
	Notification
}

// Notification is what the inbox's service worker reads of a push.
type Notification struct {
	Title, Body, Tag, Path string
	Silent, Urgent         bool
}

// Fault is how one push goes wrong.
type Fault struct {
	Status int
	Header http.Header
	// LoseAnswer accepts the push, and then drops the connection.
	LoseAnswer bool
}

// Subscribe makes a subscription that takes pushes signed with a VAPID key.
func (s *Server) Subscribe(senderKey string) *Device {
	key, err := ecdh.P256().GenerateKey(rand.Reader)
	if err != nil {
		s.t.Fatal(err)
	}
	path := "/send/" + rand.Text()
	d := &Device{Key: key, server: s, senderKey: senderKey, Subscription: channels.Subscription{
		Endpoint: s.URL + path, P256dh: encoding.EncodeToString(key.PublicKey().Bytes()), Auth: encoding.EncodeToString([]byte(rand.Text()[:16])),
	}}
	s.mux.Handle("POST "+path, d)
	return d
}

// Fail has the next pushes go wrong, one for each Fault.
func (d *Device) Fail(faults ...Fault) {
	d.server.mu.Lock()
	defer d.server.mu.Unlock()
	d.faults = append(d.faults, faults...)
}

// End has every later push answered with 410.
func (d *Device) End() {
	d.server.mu.Lock()
	defer d.server.mu.Unlock()
	d.ended = true
}

// Unread returns the pushes that Next has not.
func (d *Device) Unread() []Push {
	d.server.mu.Lock()
	defer d.server.mu.Unlock()
	return slices.Clone(d.pushes[d.read:])
}

// Next waits for a push that it has not returned before.
func (d *Device) Next(ctx context.Context) Push {
	d.server.t.Helper()
	if err := d.server.Await(ctx, func() bool { return len(d.Unread()) > 0 }); err != nil {
		d.server.t.Fatal(err)
	}
	d.server.mu.Lock()
	defer d.server.mu.Unlock()
	d.read++
	return d.pushes[d.read-1]
}

func (d *Device) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s := d.server
	body, _ := io.ReadAll(r.Body) // One that is cut short does not decrypt.
	defer s.Wake()
	s.mu.Lock()
	defer s.mu.Unlock()
	var fault Fault
	if len(d.faults) > 0 {
		fault, d.faults = d.faults[0], d.faults[1:]
	}
	push, err := d.open(r.Header, body)
	switch {
	case err != nil:
		s.Violate("%v", err)
		w.WriteHeader(http.StatusBadRequest)
	case d.ended:
		w.WriteHeader(http.StatusGone)
	case fault.Status != 0:
		for name := range fault.Header {
			w.Header().Set(name, fault.Header.Get(name))
		}
		w.WriteHeader(fault.Status)
	default:
		if d.pushes = append(d.pushes, push); fault.LoseAnswer {
			panic(http.ErrAbortHandler)
		}
		w.WriteHeader(http.StatusCreated)
	}
}

var topicShape = regexp.MustCompile(`^[\w-]{0,32}$`)

func (d *Device) open(h http.Header, body []byte) (p Push, err error) {
	const largest = 4096
	ttl, _ := strconv.Atoi(h.Get("TTL"))
	switch topic := h.Get("Topic"); {
	case ttl <= 0:
		return p, errors.New("the TTL is missing or zero")
	case !topicShape.MatchString(topic) || len(topic)%4 == 1:
		return p, fmt.Errorf("the topic %q is not base64url of up to 32 characters", topic)
	case !slices.Contains([]string{"", "very-low", "low", "normal", "high"}, h.Get("Urgency")):
		return p, errors.New("the urgency is unknown")
	case h.Get("Content-Encoding") != "aes128gcm":
		return p, errors.New("the encoding is not aes128gcm")
	case len(body) > largest:
		return p, errors.New("the body is too large")
	}
	if err := checkVAPID(h.Get("Authorization"), d.senderKey, d.server.URL); err != nil {
		return p, err
	}
	auth, _ := encoding.DecodeString(d.Auth) // It is our own.
	p = Push{Header: h, Sealed: body}
	if p.Plain, err = decrypt(body, d.Key, auth); err != nil {
		return p, err
	}
	salt := string(body[:saltLength])
	if d.server.salts[salt] {
		return p, errors.New("a salt is used again")
	}
	d.server.salts[salt] = true
	decoder := json.NewDecoder(bytes.NewReader(p.Plain))
	decoder.DisallowUnknownFields()
	return p, decoder.Decode(&p.Notification)
}
