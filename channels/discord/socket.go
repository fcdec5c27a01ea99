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
	*shard
	conn *websocket.Conn
	// endTurn lets another shard identify, and identified says whether this one has.
	endTurn    func(identified bool)
	identified bool

	ready      bool
	progressed time.Time
	looked     time.Time
	interval   time.Duration
	beat       clockwork.Timer
	unacked    bool
}

func serve(ctx context.Context, sh *shard, address string, endTurn func(identified bool)) error {
	conn, err := adapter.DialSocket(ctx, websocket.Dialer{HandshakeTimeout: readyWithin},
		address+"?encoding=json&v="+apiVersion, http.Header{"User-Agent": {userAgent}})
	if err != nil {
		return err
	}
	conn.SetReadLimit(maxFrame)
	s := &socket{shard: sh, conn: conn, endTurn: endTurn, progressed: sh.clock.Now(), looked: sh.clock.Now()}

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
	endTurn(s.identified)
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
	s.bookmarkSoon()
	switch {
	case !s.ready && now.Sub(s.progressed) > readyWithin:
		return errors.New("no session began")
	case gap > sleptAfter:
		return fmt.Errorf("this machine slept for %v", gap.Round(time.Second))
	case s.Session.ReadsContent != s.readsContent.Load():
		s.Session = session{}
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
			s.Session = session{}
		}
		return errors.New("it ended the session")
	case opDispatch:
		s.progressed, s.moved = s.clock.Now(), true
		s.Session.Sequence = max(s.Session.Sequence, f.Sequence)
		return s.dispatch(f)
	}
	return nil
}

// begin resumes the session, or asks for a new one.
func (s *socket) begin() error {
	if s.Session.ID != "" {
		return s.write(opResume, struct {
			Token    string `json:"token"`
			Session  string `json:"session_id"`
			Sequence int64  `json:"seq"`
		}{s.api.token.Reveal(), s.Session.ID, s.Session.Sequence})
	}
	intents := discordgo.IntentGuilds | discordgo.IntentGuildMessages | discordgo.IntentDirectMessages |
		discordgo.IntentGuildMessageReactions | discordgo.IntentDirectMessageReactions
	if s.Session.ReadsContent {
		intents |= discordgo.IntentMessageContent
	}
	s.identified = true
	return s.write(opIdentify, struct {
		Token      string            `json:"token"`
		Intents    discordgo.Intent  `json:"intents"`
		Shard      [2]int            `json:"shard"`
		Properties map[string]string `json:"properties"`
	}{s.api.token.Reveal(), intents, [2]int{s.id, s.count}, map[string]string{"os": runtime.GOOS, "browser": "mess-relay", "device": "mess-relay"}})
}

func (s *socket) dispatch(f frame) (err error) {
	switch f.Event {
	case "READY":
		return with(f.Data, func(r ready) {
			s.endTurn(true)
			s.Session.ID, s.Session.Address = r.Session, cmp.Or(r.Address, s.known.URL)
			s.botID.Store(&r.User.ID)
			s.online()
			s.begun(r.Guilds)
		})
	case "RESUMED":
		s.online()
		s.resumed()
	case "GUILD_CREATE":
		err = with(f.Data, s.guildCame)
	case "GUILD_DELETE":
		err = with(f.Data, s.guildWent)
	case "MESSAGE_CREATE":
		err = with(f.Data, func(m message) {
			if at := timeOf(m.ID); at.After(s.Heard) {
				s.Heard = at
			}
			m.Edited = time.Time{}
			s.events.written(m)
		})
	case "INTERACTION_CREATE":
		// An earlier run has answered it, or else the person has seen it fail.
		if !s.inherited {
			err = with(f.Data, s.events.interacted)
		}
	default:
		err = s.events.receive(f.Event, f.Data)
	}
	if err != nil {
		s.log.Warn("a Discord event could not be decoded", "event", f.Event, "cause", err)
	}
	return nil
}

type ready struct {
	Session string         `json:"session_id"`
	Address string         `json:"resume_gateway_url"`
	User    discordgo.User `json:"user"`
	Guilds  []guild        `json:"guilds"`
}

func (s *socket) online() {
	s.ready, s.failedResumes, s.inherited = true, 0, false
	s.report(channels.Status{Online: true, Problem: strings.Join(s.known.app.warnings(), "; ")})
}

func (s *socket) heartbeat() error {
	if s.Session.Sequence == 0 {
		return s.write(opHeartbeat, nil)
	}
	return s.write(opHeartbeat, s.Session.Sequence)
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
	bookmarked := s.ctx.Err() != nil && s.gaps.Crowded()
	if ctx.Err() != nil && !bookmarked || s.Session.ID == "" {
		code = websocket.CloseNormalClosure
	}
	// The connection may be dead already, and then there is nobody to tell.
	_ = s.conn.WriteControl(websocket.CloseMessage, websocket.FormatCloseMessage(code, ""), time.Now().Add(time.Second))
	_ = s.conn.Close()
}
