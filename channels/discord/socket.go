package discord

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"runtime"
	"strings"
	"time"

	"github.com/bwmarrin/discordgo"
	"github.com/gorilla/websocket"
	"github.com/jonboulle/clockwork"

	"messrelay/channels"
	"messrelay/channels/internal/adapter"
)

// The gateway's opcodes.
const (
	opDispatch       = 0
	opHeartbeat      = 1
	opIdentify       = 2
	opResume         = 6
	opReconnect      = 7
	opInvalidSession = 9
	opHello          = 10
	opHeartbeatAck   = 11
)

const (
	// watchEvery is how often a connection is looked over.
	watchEvery = time.Second
	// sleptAfter is the gap between two looks that means the machine slept.
	sleptAfter = 20 * time.Second
	// readyWithin bounds the silence before a session is up.
	readyWithin  = 30 * time.Second
	writeTimeout = 10 * time.Second
	maxFrame     = 64 << 20
	// closeToResume keeps the session, which 1000 and 1001 would end.
	closeToResume = 4000
)

type frame struct {
	Op       int             `json:"op"`
	Data     json.RawMessage `json:"d"`
	Sequence int64           `json:"s"`
	Event    string          `json:"t"`
}

// socket is one connection. Only the goroutine in serve touches it.
type socket struct {
	*gateway
	conn *websocket.Conn

	ready      bool
	progressed time.Time
	looked     time.Time
	interval   time.Duration
	beat       clockwork.Timer
	unacked    bool
}

func (g *gateway) serve(ctx context.Context, address string) error {
	conn, err := adapter.DialSocket(ctx, websocket.Dialer{HandshakeTimeout: readyWithin},
		address+"?encoding=json&v="+apiVersion, http.Header{"User-Agent": {userAgent}})
	if err != nil {
		return err
	}
	conn.SetReadLimit(maxFrame)
	s := &socket{gateway: g, conn: conn, progressed: g.clock.Now(), looked: g.clock.Now()}

	frames, readErr := make(chan frame), error(nil)
	go func() {
		defer close(frames)
		for {
			var f frame
			if readErr = conn.ReadJSON(&f); readErr != nil {
				return
			}
			frames <- f
		}
	}()

	err = s.loop(ctx, frames)
	s.close(ctx)
	for range frames { // Draining lets the reader end.
	}
	// A fatal close says more than the failed write that came with it.
	if closed, ok := errors.AsType[*websocket.CloseError](readErr); err == nil || ok && fatalCloses[closed.Code] != "" {
		return readErr
	}
	return err
}

// loop returns nil once there is nothing more to read.
func (s *socket) loop(ctx context.Context, frames <-chan frame) (err error) {
	watch := s.clock.NewTicker(watchEvery)
	defer watch.Stop()
	s.beat = s.clock.NewTimer(time.Hour) // until Hello names the interval
	defer s.beat.Stop()
	for err == nil {
		select {
		case <-ctx.Done():
			err = ctx.Err()
		case f, open := <-frames:
			if !open {
				return nil
			}
			err = s.handle(f)
		case <-s.beat.Chan():
			if s.unacked {
				return errors.New("it stopped answering heartbeats")
			}
			s.unacked = true
			s.beat.Reset(s.interval)
			err = s.heartbeat()
		case <-watch.Chan():
			err = s.lookOver()
		}
	}
	return err
}

func (s *socket) lookOver() error {
	// Timers stand still while a machine sleeps. Only the wall clock shows it.
	now := s.clock.Now()
	gap := now.Round(0).Sub(s.looked.Round(0))
	s.looked = now
	switch {
	case !s.ready && now.Sub(s.progressed) > readyWithin:
		return errors.New("no session began")
	case gap > sleptAfter:
		return fmt.Errorf("this machine slept for %v", gap.Round(time.Second))
	case s.session.readsContent != s.readsContent.Load():
		s.session = session{}
		return errors.New("the message-content intent was switched, which takes a new session")
	}
	return nil
}

func (s *socket) handle(f frame) error {
	switch f.Op {
	case opHello:
		hello, err := decode[struct {
			Interval float64 `json:"heartbeat_interval"`
		}](f.Data, nil)
		if s.interval = adapter.Seconds(hello.Interval / 1000); err != nil || s.interval == 0 {
			return errors.New("its greeting named no heartbeat")
		}
		s.beat.Reset(rand.N(s.interval))
		return s.begin()
	case opHeartbeat:
		return s.heartbeat()
	case opHeartbeatAck:
		s.unacked = false
	case opReconnect:
		return errors.New("it asked for a new connection")
	case opInvalidSession:
		if resumable, _ := decode[bool](f.Data, nil); !resumable {
			s.session = session{}
		}
		return errors.New("it ended the session")
	case opDispatch:
		s.progressed = s.clock.Now()
		s.session.sequence = max(s.session.sequence, f.Sequence)
		return s.dispatch(f)
	}
	return nil
}

// begin resumes the session, or asks for a new one.
func (s *socket) begin() error {
	if s.session.id != "" {
		return s.write(opResume, struct {
			Token    string `json:"token"`
			Session  string `json:"session_id"`
			Sequence int64  `json:"seq"`
		}{s.api.token.Reveal(), s.session.id, s.session.sequence})
	}
	intents := discordgo.IntentGuilds | discordgo.IntentGuildMessages | discordgo.IntentDirectMessages |
		discordgo.IntentGuildMessageReactions | discordgo.IntentDirectMessageReactions
	if s.session.readsContent {
		intents |= discordgo.IntentMessageContent
	}
	s.identified = s.clock.Now()
	return s.write(opIdentify, struct {
		Token      string            `json:"token"`
		Intents    discordgo.Intent  `json:"intents"`
		Properties map[string]string `json:"properties"`
	}{s.api.token.Reveal(), intents, map[string]string{"os": runtime.GOOS, "browser": "mess-relay", "device": "mess-relay"}})
}

func (s *socket) dispatch(f frame) error {
	switch f.Event {
	case "READY":
		ready, err := decode[struct {
			Session string         `json:"session_id"`
			Address string         `json:"resume_gateway_url"`
			User    discordgo.User `json:"user"`
		}](f.Data, nil)
		if err != nil {
			return err
		}
		s.session.id, s.session.address = ready.Session, cmp.Or(ready.Address, s.address)
		s.botID.Store(&ready.User.ID)
		fallthrough
	case "RESUMED":
		s.ready, s.session.failedResumes = true, 0
		s.report(channels.Status{Online: true, Problem: strings.Join(s.app.warnings(), "; ")})
		s.events.connected()
	default:
		s.events.receive(f.Event, f.Data)
	}
	return nil
}

func (s *socket) heartbeat() error {
	if s.session.sequence == 0 {
		return s.write(opHeartbeat, nil)
	}
	return s.write(opHeartbeat, s.session.sequence)
}

func (s *socket) write(op int, data any) error {
	if err := s.conn.SetWriteDeadline(time.Now().Add(writeTimeout)); err != nil {
		return err
	}
	return s.conn.WriteJSON(struct {
		Op   int `json:"op"`
		Data any `json:"d"`
	}{op, data})
}

func (s *socket) close(ctx context.Context) {
	code := closeToResume
	if ctx.Err() != nil || s.session.id == "" {
		code = websocket.CloseNormalClosure
	}
	// The connection may be dead already, and then there is nobody to tell.
	_ = s.conn.WriteControl(websocket.CloseMessage, websocket.FormatCloseMessage(code, ""), time.Now().Add(time.Second))
	_ = s.conn.Close()
}
