package slack

import (
	"cmp"
	"context"
	"net/url"
	"slices"
	"time"

	"messrelay/channels"
)

const (
	readChannel = "conversations.history"
	readThread  = "conversations.replies"
	pageSize    = "200"
)

// FindCards lists the bot's cards in a channel since a time.
func (p *Platform) FindCards(ctx context.Context, channel string, since time.Time) ([]channels.Found, error) {
	self, err := p.identity(ctx)
	if err != nil {
		return nil, err
	}
	messages, err := p.readAll(ctx, spot{channel: channel}, timestamp(since))
	if err != nil {
		return nil, err
	}
	var found []channels.Found
	for _, m := range messages {
		if m.is(cardMark, self) {
			found = append(found, channels.Found{Key: m.Metadata.Payload.Key, Post: self.locate(channels.Post{Channel: channel, ID: m.TS})})
		}
	}
	return found, nil
}

// FindRemark reports whether a remark stands in a card's thread. An ephemeral one never does.
func (p *Platform) FindRemark(ctx context.Context, post channels.Post, key string, since time.Time) (bool, error) {
	self, err := p.identity(ctx)
	if err != nil {
		return false, err
	}
	messages, err := p.readAll(ctx, spot{post.Channel, post.ID}, timestamp(since))
	if slices.ContainsFunc(messages, func(m message) bool { return m.is(remarkMark, self) && m.Metadata.Payload.Key == key }) {
		return true, nil
	}
	return false, err
}

// History returns people's replies to a card. The cursor is a message's timestamp.
func (p *Platform) History(ctx context.Context, post channels.Post, cursor string) ([]channels.Reply, string, error) {
	self, err := p.identity(ctx)
	if err != nil {
		return nil, cursor, err
	}
	var below []message
	if isDirect(post.Channel) {
		if below, err = p.belowCard(ctx, self, post); err != nil {
			return nil, cursor, err
		}
	}
	thread, after := spot{post.Channel, post.ID}, cmp.Or(cursor, post.ID)
	read, cutShort := p.readOn(ctx, thread, after, reading{})
	if cutShort != nil {
		// The cursor must not pass what the thread has yet to show.
		below = slices.DeleteFunc(below, func(m message) bool {
			return len(read.messages) == 0 || oldestFirst(m, read.messages[len(read.messages)-1]) > 0
		})
	}
	messages := slices.DeleteFunc(slices.Concat(read.messages, below), func(m message) bool { return !timeOf(m.TS).After(timeOf(after)) })
	slices.SortFunc(messages, oldestFirst)
	replies, last, err := p.replies(ctx, self, thread, messages)
	return replies, cmp.Or(last, cursor), cmp.Or(err, cutShort)
}

// replies keeps what people wrote. last is the last message that it dealt with.
func (p *Platform) replies(ctx context.Context, self *identity, in spot, messages []message) (replies []channels.Reply, last string, err error) {
	for _, m := range messages {
		fromPerson, err := p.fromPerson(ctx, self, m)
		if err != nil {
			return replies, last, err
		}
		if last = m.TS; fromPerson {
			replies = append(replies, p.reply(ctx, self, in, m))
		}
	}
	return replies, last, nil
}

// belowCard lists what stands between a card and the next. In a direct
// conversation people answer there, without opening the thread.
func (p *Platform) belowCard(ctx context.Context, self *identity, post channels.Post) ([]message, error) {
	messages, err := p.readAll(ctx, spot{channel: post.Channel}, post.ID)
	messages = slices.DeleteFunc(messages, func(m message) bool { return m.TS == post.ID || !m.topLevel() })
	if next := slices.IndexFunc(messages, func(m message) bool { return m.is(cardMark, self) }); next >= 0 {
		messages = messages[:next]
	}
	return messages, err
}

// cardAbove returns the latest card before a message, if one is near.
func (p *Platform) cardAbove(ctx context.Context, self *identity, channel, ts string) (string, error) {
	page, err := p.readPage(ctx, readChannel, url.Values{"channel": {channel}, "latest": {ts}})
	if at := slices.IndexFunc(page.Messages, func(m message) bool { return m.is(cardMark, self) }); at >= 0 {
		return page.Messages[at].TS, nil
	}
	return "", err
}

// reading is how far a history had been read when a rate limit struck. Some apps
// get one page a minute, and would never finish if they began again.
type reading struct {
	messages []message
	cursor   string
}

// readAll returns a channel or thread from a timestamp on, oldest first, or with an
// error as much as it has read. The next call goes on where a rate limit stopped it.
// A channel comes newest first, so it is then seen as it was at the first page.
func (p *Platform) readAll(ctx context.Context, in spot, from string) ([]message, error) {
	key := in.String() + " " + from
	earlier, _ := recall(p.opts.Clock, p.unfinished, readingLife, key)
	p.unfinished.Remove(key)
	read, err := p.readOn(ctx, in, from, earlier)
	if read.cursor != "" && channels.Classify(err).Kind == channels.RateLimited {
		p.unfinished.Add(key, dated[reading]{read, p.opts.Clock.Now()})
	}
	return slices.SortedFunc(slices.Values(read.messages), oldestFirst), err
}

// readOn adds pages to a reading until the last, or an error.
func (p *Platform) readOn(ctx context.Context, in spot, from string, read reading) (reading, error) {
	method, query := readChannel, url.Values{"channel": {in.channel}, "oldest": {from}, "inclusive": {"1"}}
	if in.thread != "" {
		method = readThread
		query.Set("ts", in.thread)
	}
	for {
		if read.cursor != "" {
			query.Set("cursor", read.cursor)
		}
		page, err := p.readPage(ctx, method, query)
		if err != nil {
			return read, err
		}
		read = reading{slices.Concat(read.messages, page.Messages), page.ResponseMetadata.Cursor}
		if read.cursor == "" {
			return read, nil
		}
	}
}

type historyPage struct {
	ResponseMetadata struct {
		Cursor string `json:"next_cursor"`
	} `json:"response_metadata"`
	Messages []message `json:"messages"`
	HasMore  bool      `json:"has_more"`
}

func (p *Platform) readPage(ctx context.Context, method string, query url.Values) (historyPage, error) {
	query.Set("limit", pageSize)
	query.Set("include_all_metadata", "1")
	var page historyPage
	err := p.call(ctx, method, query, &page)
	for _, m := range page.Messages {
		p.notePointer(query.Get("channel"), m)
	}
	doing := "read Slack channel " + query.Get("channel")
	if codeOf(err) == "missing_scope" {
		return historyPage{}, &channels.Error{Kind: channels.NoHistory, Message: p.classify(doing, err).Message}
	}
	return page, p.failed(doing, err)
}
