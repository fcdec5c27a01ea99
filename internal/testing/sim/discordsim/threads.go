package discordsim

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"messrelay/internal/testing/sim"
)

type threadMetadata struct {
	Archived            bool      `json:"archived"`
	Locked              bool      `json:"locked"`
	AutoArchiveDuration int       `json:"auto_archive_duration"`
	ArchiveTimestamp    timestamp `json:"archive_timestamp"`
}

// ThreadInfo describes the thread under a message.
type ThreadInfo struct {
	Exists, Archived, Locked bool
	Name, Tag                string
}

// ThreadInfo describes the thread under root, whose ID it shares.
func (s *Server) ThreadInfo(root sim.Message) ThreadInfo {
	defer s.read()()
	c := s.channels[root.ID]
	if c == nil {
		return ThreadInfo{}
	}
	info := ThreadInfo{Exists: true, Archived: c.Thread.Archived, Locked: c.Thread.Locked, Name: c.Name}
	for _, tag := range c.parent.Tags {
		if slices.Contains(c.AppliedTags, tag.ID) {
			info.Tag = tag.Name
		}
	}
	return info
}

// ArchiveThread archives the thread under root, as idleness would.
func (s *Server) ArchiveThread(root sim.Message) {
	defer s.write()()
	s.setArchived(mustFind("thread", s.channels, root.ID), true)
}

// DeleteThread deletes the thread under root with all that is in it, and leaves root.
func (s *Server) DeleteThread(root sim.Message) {
	defer s.write()()
	c := mustFind("thread", s.channels, root.ID)
	for _, m := range slices.Clone(c.history) {
		m.drop()
	}
	delete(s.channels, c.ID)
	c.guild.channels = slices.DeleteFunc(c.guild.channels, func(other *channel) bool { return other == c })
	c.guild.event("THREAD_DELETE", object{"id": c.ID, "guild_id": c.GuildID, "parent_id": c.ParentID, "type": c.Type})
}

// LockThread closes and locks the thread under root, as a moderator would.
func (s *Server) LockThread(root sim.Message) {
	defer s.write()()
	c := mustFind("thread", s.channels, root.ID)
	c.Thread.Locked = true
	s.setArchived(c, true)
}

func (s *Server) setArchived(c *channel, archived bool) {
	c.Thread.Archived, c.Thread.ArchiveTimestamp = archived, timestamp(s.clock.Now())
	c.guild.event("THREAD_UPDATE", c)
}

func (g *Guild) checkRoomForThread() *refusal {
	if most := g.server.opts.MaxActiveThreads; len(g.channels) >= most && len(g.channelsWhere((*channel).isActiveThread)) >= most {
		return errTooManyThreads
	}
	return nil
}

// checkUnlocked guards every write to a channel that may be a thread.
func (c *channel) checkUnlocked() *refusal {
	if c.Thread != nil && c.Thread.Locked && !c.botMay(ManageThreads) {
		return errLocked
	}
	return nil
}

// checkOpen guards the writes that, unlike posting, do not reopen a thread.
func (c *channel) checkOpen() *refusal {
	if c.isArchived() {
		return errArchived
	}
	return c.checkUnlocked()
}

type threadRequest struct {
	Name                string   `json:"name"`
	AutoArchiveDuration int      `json:"auto_archive_duration"`
	AppliedTags         []string `json:"applied_tags"`
}

func (t threadRequest) check() *refusal {
	if !slices.Contains([]int{0, 60, 1440, 4320, 10080}, t.AutoArchiveDuration) {
		return invalid("auto_archive_duration", "must be 60, 1440, 4320 or 10080")
	}
	return checkText("name", t.Name, 1, 100)
}

func (s *Server) addThread(id string, parent *channel, owner *user, t threadRequest) *channel {
	c := parent.guild.add(&channel{
		ID: id, Type: publicThread, Name: t.Name, OwnerID: owner.ID,
		ParentID: &parent.ID, parent: parent, AppliedTags: t.AppliedTags,
		Thread: &threadMetadata{
			AutoArchiveDuration: cmp.Or(t.AutoArchiveDuration, 4320),
			ArchiveTimestamp:    timestamp(s.clock.Now()),
		},
	})
	c.guild.event("THREAD_CREATE", struct {
		*channel
		NewlyCreated bool `json:"newly_created"`
	}{c, true})
	return c
}

// addThreadUnder also sends the two message events that accompany a new thread.
func (s *Server) addThreadUnder(m *message, owner *user, t threadRequest) *channel {
	c := s.addThread(m.id, m.channel, owner, t)
	m.flags |= flagHasThread
	s.announce("MESSAGE_UPDATE", m)
	s.publish(&message{channel: c, author: owner, kind: threadStarterMessage, replyTo: m})
	return c
}

func (s *Server) startThread(r *request, m *message) (any, *refusal) {
	var body threadRequest
	if err := r.decode(&body); err != nil {
		return nil, err
	}
	if err := body.check(); err != nil {
		return nil, err
	}
	switch c := m.channel; {
	case c.Type == directChannel:
		return nil, errInDM.because("direct messages have no threads")
	case c.Type != textChannel:
		return nil, errChannelType.because("a thread cannot hold a thread")
	case !c.botMay(CreatePublicThreads):
		return nil, errMissingPermission
	case s.channels[m.id] != nil:
		return nil, errThreadExists
	}
	if err := m.channel.guild.checkRoomForThread(); err != nil {
		return nil, err
	}
	return s.addThreadUnder(m, s.bot, body), nil
}

func (s *Server) createForumPost(r *request, forum *channel) (any, *refusal) {
	var body struct {
		threadRequest
		Message messageRequest `json:"message"`
	}
	if err := r.decode(&body); err != nil {
		return nil, err
	}
	if err := body.check(); err != nil {
		return nil, err
	}
	switch {
	case forum.Type != forumChannel:
		return nil, errChannelType.because("threads without a message are simulated only as forum posts")
	case !forum.botMay(SendMessages | body.Message.needs(r)):
		return nil, errMissingPermission
	case forum.Flags&flagRequireTag != 0 && len(body.AppliedTags) == 0:
		return nil, errTagRequired
	}
	for _, id := range body.AppliedTags {
		if !slices.ContainsFunc(forum.Tags, func(t forumTag) bool { return t.ID == id }) {
			return nil, invalid("applied_tags", "the forum has no tag %q", id)
		}
	}
	m := &message{channel: forum, author: s.bot}
	if err := cmp.Or(s.compose(m, r, body.Message), forum.guild.checkRoomForThread()); err != nil {
		return nil, err
	}
	m.id = s.newID()
	m.channel = s.addThread(m.id, forum, s.bot, body.threadRequest)
	s.publish(m)
	return struct {
		*channel
		Message wireMessage `json:"message"`
	}{m.channel, s.overREST(m)}, nil
}

func (s *Server) editThread(r *request, c *channel) (any, *refusal) {
	if c.Thread == nil {
		return nil, errMissingPermission
	}
	// Fields that the request leaves out, or sets to null, keep these values.
	body := struct {
		threadRequest
		Archived bool `json:"archived"`
		Locked   bool `json:"locked"`
	}{threadRequest{Name: c.Name, AutoArchiveDuration: c.Thread.AutoArchiveDuration}, c.Thread.Archived, c.Thread.Locked}
	if err := r.decode(&body); err != nil {
		return nil, err
	}
	if err := cmp.Or(body.check(), c.checkUnlocked()); err != nil {
		return nil, err
	}
	renames, reopens := body.Name != c.Name, c.Thread.Archived && !body.Archived
	needsOwner := renames || body.Archived && !c.Thread.Archived
	switch {
	case c.Thread.Archived && !reopens:
		return nil, errArchived
	case !c.botMay(ManageThreads) && (body.Locked != c.Thread.Locked || needsOwner && c.OwnerID != s.bot.ID):
		return nil, errMissingPermission
	case reopens && c.guild.checkRoomForThread() != nil:
		return nil, errTooManyThreads
	}
	if renames {
		if b := s.bucket("rename "+c.ID, 2, 10*time.Minute); !b.take() {
			return tooManyRequests(b.resets.Sub(s.clock.Now()), "shared"), nil
		}
	}
	c.Name, c.Thread.Locked, c.Thread.AutoArchiveDuration = body.Name, body.Locked, body.AutoArchiveDuration
	s.setArchived(c, body.Archived)
	return c, nil
}

func (s *Server) addThreadMember(r *request, c *channel) (any, *refusal) {
	if c.Thread == nil {
		return nil, errChannelType
	}
	if id := r.PathValue("user_id"); id != "" && s.users[id] == nil {
		return nil, errUnknownMember
	}
	return nil, c.checkOpen()
}

func (g *Guild) visibleThreads() []*channel {
	return g.channelsWhere(func(c *channel) bool { return c.isActiveThread() && c.botMay(ViewChannel) })
}

func activeThreads(_ *request, g *Guild) (any, *refusal) {
	threads := g.visibleThreads()
	slices.Reverse(threads)
	return object{"threads": threads, "members": []object{}}, nil
}

func (s *Server) archivedThreads(r *request, parent *channel) (any, *refusal) {
	if !parent.botMay(ReadMessageHistory) {
		return nil, errMissingAccess
	}
	query := r.URL.Query()
	limit, err := strconv.Atoi(cmp.Or(query.Get("limit"), "50"))
	if err != nil || limit < 2 || limit > 100 {
		return nil, invalid("limit", "must be between 2 and 100")
	}
	before, err := time.Parse(time.RFC3339, cmp.Or(query.Get("before"), "9999-01-01T00:00:00Z"))
	if err != nil {
		return nil, invalid("before", "must be an ISO 8601 time")
	}
	archivedAt := func(c *channel) time.Time { return time.Time(c.Thread.ArchiveTimestamp) }
	threads := parent.guild.channelsWhere(func(c *channel) bool {
		return c.parent == parent && c.isArchived() && archivedAt(c).Before(before)
	})
	slices.SortStableFunc(threads, func(a, b *channel) int { return archivedAt(b).Compare(archivedAt(a)) })
	return object{"threads": threads[:min(limit, len(threads))], "members": []object{}, "has_more": len(threads) > limit}, nil
}
