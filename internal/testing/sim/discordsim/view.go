package discordsim

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"sort"
	"strings"

	"messrelay/internal/testing/sim"
)

// Messages implements sim.Chat.
func (s *Server) Messages(channelID string) []sim.Message {
	return s.viewAll(func(m *message) bool {
		return m.onlyFor == nil && m.channel.top().ID == channelID && m.root() == ""
	})
}

// MessagesAfter is a text channel's Messages from after an ID on, for a reader
// that keeps looking.
func (s *Server) MessagesAfter(channelID, id string) []sim.Message {
	defer s.read()()
	history := mustFind("channel", s.channels, channelID).history
	from := sort.Search(len(history), func(i int) bool { return compareIDs(history[i].id, id) > 0 })
	return s.viewSome(slices.Values(history[from:]), func(m *message) bool { return m.root() == "" })
}

// Thread implements sim.Chat. It holds the messages in root's thread and the
// replies to root beside it. Their Channel is root's; Wire names the thread.
func (s *Server) Thread(root sim.Message) []sim.Message {
	defer s.read()()
	var near []*message
	thread := s.channels[root.ID]
	if thread != nil {
		near = thread.history
	}
	if m := s.messages[root.ID]; m != nil && m.channel != thread {
		near = slices.Concat(near, m.channel.history)
	}
	return s.viewSome(slices.Values(near), func(m *message) bool { return m.root() == root.ID })
}

// Private implements sim.Chat. It holds ephemeral messages; direct messages are
// in DirectChannel.
func (s *Server) Private(p sim.Person) []sim.Message {
	return s.viewAll(func(m *message) bool { return m.onlyFor != nil && m.onlyFor.ID == p.ID })
}

func (s *Server) viewAll(keep func(*message) bool) []sim.Message {
	defer s.read()()
	return s.viewSome(maps.Values(s.messages), keep)
}

func (s *Server) viewSome(among iter.Seq[*message], keep func(*message) bool) []sim.Message {
	var views []sim.Message
	for m := range among {
		if m.isShown() && keep(m) {
			views = append(views, s.view(m))
		}
	}
	slices.SortFunc(views, func(a, b sim.Message) int { return compareIDs(a.ID, b.ID) })
	return views
}

func (m *message) isShown() bool {
	return !m.deleted && m.kind != threadStarterMessage && m.flags&flagLoading == 0
}

// root is the ID of the message that m stands under, if any.
func (m *message) root() string {
	if m.channel.Thread != nil && m.channel.ID != m.id {
		return m.channel.ID
	}
	if m.replyTo == nil {
		return ""
	}
	for m.replyTo != nil {
		m = m.replyTo
	}
	return m.id
}

func (s *Server) view(m *message) sim.Message {
	w := s.wire(m, true)
	v := sim.Message{
		ID: m.id, Channel: m.channel.top().ID, Root: m.root(), Author: m.author.ID, FromBot: m.author.Bot,
		Pings: slices.Clone(m.pings), Reactions: slices.Clone(m.reactions), Edits: m.edits, Wire: encode(w),
	}
	shown := cmp.Or(m.forwarded, m).body
	var p page
	p.markdown(shown.content)
	for _, e := range w.Embeds {
		p.embed(e)
	}
	for _, c := range flatten(shown.components) {
		p.markdown(c.Content)
		p.link(c.URL)
		if c.Type == button {
			v.Buttons = append(v.Buttons, c.Label)
		}
		for _, o := range c.Options {
			v.Buttons = append(v.Buttons, o.Label)
		}
	}
	for _, u := range shown.uploads {
		v.Files = append(v.Files, sim.File{Name: u.given, Type: u.ContentType, Data: u.data})
	}
	v.Text, v.HiddenLinks, v.Code = strings.Join(p.lines, "\n"), p.hidden, p.code
	return v
}

// page gathers what a reader sees.
type page struct{ lines, hidden, code []string }

func (p *page) plain(text string) {
	if text != "" {
		p.lines = append(p.lines, text)
	}
}

func (p *page) markdown(text string) { p.plain(p.render(text)) }

func (p *page) link(target string) {
	if target != "" {
		p.hidden = append(p.hidden, target)
	}
}

// embed shows the author and the footer as written: they take no Markdown, so a
// backslash there is seen.
func (p *page) embed(e embed) {
	p.plain(e.Author.Name)
	p.link(e.Author.URL)
	p.markdown(e.Title)
	if e.Type == richEmbed {
		p.link(e.URL)
	}
	p.markdown(e.Description)
	for _, f := range e.Fields {
		p.markdown(f.Name)
		p.markdown(f.Value)
	}
	p.plain(e.Footer.Text)
}
