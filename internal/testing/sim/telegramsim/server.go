// Package telegramsim simulates the Telegram Bot API for one bot. It refuses what
// Telegram refuses, and any method or field that it does not know.
//
// A channel's ID is a chat's, or CHAT/TOPIC. A message's is CHAT:MESSAGE.
package telegramsim

import (
	"cmp"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jonboulle/clockwork"

	"messrelay/internal/testing/sim"
)

// Options may all be left out.
type Options struct {
	// Clock dates messages, and ages clicks and rate limits.
	Clock clockwork.Clock
	// AckWithin is how long a person waits for the answer to a click, on the real clock.
	AckWithin time.Duration
	// GroupRate enforces the limit of 20 messages a minute in a group.
	GroupRate bool
}

// Server is Telegram, with one bot in it.
type Server struct {
	sim.Monitor
	opts    Options
	http    *httptest.Server
	closed  chan struct{}
	bot     user
	channel string

	mu     sync.Mutex
	serial int64
	// shared is the last ID of a message outside a supergroup. Those chats have one sequence.
	shared  int
	chats   map[int64]*chat
	people  map[int64]user
	files   map[string]sim.File
	clicks  map[string]*click
	private map[string][]sim.Message
	faults  []sim.Fault
	calls   map[sim.Call]int
	queue
}

var _ sim.Chat = (*Server)(nil)

type user struct {
	ID        int64  `json:"id"`
	IsBot     bool   `json:"is_bot"`
	FirstName string `json:"first_name"`
	Username  string `json:"username,omitempty"`
}

type chat struct {
	ID        int64  `json:"id"`
	Type      string `json:"type"`
	Title     string `json:"title,omitempty"`
	FirstName string `json:"first_name,omitempty"`
	IsForum   bool   `json:"is_forum,omitempty"`

	// status is the bot's. It is empty where a person has never started the bot.
	status  string
	movedTo int64
	// statuses are those of the people who are not plain members.
	statuses map[int64]string
	// messages has the one with the ID n at n-1.
	messages []*message
	sent     []time.Time
}

const (
	admin  = "administrator"
	member = "member"
	kicked = "kicked"
)

// New starts a server that ends with the test, which fails if it has a violation.
func New(t testing.TB, opts Options) *Server {
	if opts.Clock == nil {
		opts.Clock = clockwork.NewRealClock()
	}
	opts.AckWithin = cmp.Or(opts.AckWithin, time.Minute)
	s := &Server{
		opts: opts, closed: make(chan struct{}), serial: 5_000_000_000,
		bot:   user{ID: 7_000_000_001, IsBot: true, FirstName: "Relay", Username: "relay_bot"},
		chats: map[int64]*chat{}, people: map[int64]user{}, files: map[string]sim.File{}, clicks: map[string]*click{},
		private: map[string][]sim.Message{}, calls: map[sim.Call]int{}, queue: queue{nextID: 900_000_000},
	}
	s.channel = s.AddChannel("chores")
	s.http = httptest.NewUnstartedServer(s)
	s.http.Start()
	t.Cleanup(func() {
		close(s.closed)
		s.http.Close()
		for _, violation := range s.Violations() {
			t.Errorf("telegramsim: %s", violation)
		}
	})
	return s
}

func (s *Server) unlock() {
	s.mu.Unlock()
	s.Wake()
}

func (s *Server) next() int64 {
	s.serial++
	return s.serial
}

// Token is the bot's.
func (s *Server) Token() string { return text(s.bot.ID) + ":AAHsimulated-token_for-loopback0only" }

// APIURL stands in for https://api.telegram.org.
func (s *Server) APIURL() string { return s.http.URL }

// Env implements sim.Chat.
func (s *Server) Env() []string {
	return []string{"MESS_TELEGRAM_TOKEN=" + s.Token(), "MESS_TELEGRAM_CHAT=" + s.channel, "MESS_TELEGRAM_API_URL=" + s.APIURL()}
}

// Channel implements sim.Chat.
func (s *Server) Channel() string { return s.channel }

// BotMention implements sim.Chat.
func (s *Server) BotMention() string { return "@" + s.bot.Username }

// AddChannel makes a supergroup in which the bot is an admin.
func (s *Server) AddChannel(name string) string {
	s.mu.Lock()
	defer s.unlock()
	return text(s.addSupergroup(name, admin).ID)
}

func (s *Server) addSupergroup(name, status string) *chat {
	c := &chat{ID: -1_000_000_000_000 - s.next(), Type: "supergroup", Title: name, status: status}
	s.chats[c.ID] = c
	return c
}

// AddGroup makes a basic group in which the bot is a member, in privacy mode.
func (s *Server) AddGroup(name string) string {
	s.mu.Lock()
	defer s.unlock()
	c := &chat{ID: -s.next(), Type: "group", Title: name, status: member}
	s.chats[c.ID] = c
	return text(c.ID)
}

// AddTopic makes a supergroup a forum, and has the bot open a topic in it.
func (s *Server) AddTopic(channel, name string) string {
	s.mu.Lock()
	defer s.unlock()
	c, _ := s.place(channel)
	if c.IsForum = true; len(c.messages) == 0 {
		s.add(&message{chat: c, deleted: true}) // The ID 1 is General's.
	}
	root := s.add(&message{chat: c, from: s.bot, service: true, content: Fields{"forum_topic_created": Fields{"name": name, "icon_color": 7322096}}})
	root.topic = root.id
	return root.channel()
}

// Migrate turns a group into a supergroup, and returns its new ID.
func (s *Server) Migrate(by sim.Person, group string) string {
	s.mu.Lock()
	defer s.unlock()
	old, _ := s.place(group)
	moved := s.addSupergroup(old.Title, old.status)
	old.movedTo, moved.statuses = moved.ID, old.statuses
	from := s.people[number(by.ID)]
	s.announce("message", s.add(&message{chat: moved, from: from, service: true, content: Fields{"migrate_from_chat_id": old.ID}}))
	s.announce("message", s.add(&message{chat: old, from: from, service: true, content: Fields{"migrate_to_chat_id": moved.ID}}))
	return text(moved.ID)
}

// AddPerson makes someone who is in every group, and has started the bot.
func (s *Server) AddPerson(name string) sim.Person { return s.addPerson(name, member) }

// AddStranger makes someone whom the bot cannot write to until they write first.
func (s *Server) AddStranger(name string) sim.Person { return s.addPerson(name, "") }

func (s *Server) addPerson(name, status string) sim.Person {
	s.mu.Lock()
	defer s.unlock()
	id := s.next()
	s.people[id] = user{ID: id, FirstName: name, Username: strings.ToLower(name) + "_here"}
	s.chats[id] = &chat{ID: id, Type: "private", FirstName: name, status: status}
	return sim.Person{ID: text(id), Name: name}
}

// SetStatus says how a person stands in a group: creator, administrator, member, left or kicked.
func (s *Server) SetStatus(who sim.Person, group, status string) {
	s.mu.Lock()
	defer s.unlock()
	c, _ := s.place(group)
	if c.statuses == nil {
		c.statuses = map[int64]string{}
	}
	c.statuses[number(who.ID)] = status
}

// DirectChannel implements sim.Chat.
func (*Server) DirectChannel(who sim.Person) string { return who.ID }

// SetBotAccess kicks or blocks the bot, or lets it back as a plain member.
func (s *Server) SetBotAccess(channel string, allowed bool) {
	s.mu.Lock()
	defer s.unlock()
	c, _ := s.place(channel)
	was := c.status
	if c.status = kicked; allowed {
		c.status = member
	}
	s.enqueue("my_chat_member", "", Fields{
		"chat": c, "from": user{ID: 1, FirstName: "Owner"}, "date": s.opts.Clock.Now().Unix(),
		"old_chat_member": Fields{"user": s.bot, "status": was}, "new_chat_member": Fields{"user": s.bot, "status": c.status},
	})
}

// place panics on a channel that the test has not made.
func (s *Server) place(channel string) (_ *chat, topic int64) {
	id, in, _ := strings.Cut(channel, "/")
	c := s.chats[number(id)]
	if c == nil {
		panic("telegramsim: no channel " + channel)
	}
	return c, number(in)
}

func text(id int64) string { return strconv.FormatInt(id, 10) }

func number(id string) int64 {
	n, _ := strconv.ParseInt(id, 10, 64) // Zero is nobody's ID.
	return n
}
