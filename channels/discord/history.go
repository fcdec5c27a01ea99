package discord

import (
	"context"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/bwmarrin/discordgo"

	"messrelay/channels"
)

// cursor is the last message read in a card's thread, and in its channel.
type cursor struct{ thread, channel string }

// History implements channels.Historian.
func (p *Platform) History(ctx context.Context, post channels.Post, from string) ([]channels.Reply, string, error) {
	in, bot, err := p.roomAndBot(ctx, post.Channel)
	if err != nil {
		return nil, from, err
	}
	var at cursor
	at.thread, at.channel, _ = strings.Cut(from, ":")
	messages, at, err := p.conversation(ctx, in, bot, post.ID, at)
	var replies []channels.Reply
	for _, m := range messages {
		if m.isFromPerson() {
			replies = append(replies, p.replyOf(ctx, m, in, bot, root{post.ID, true}))
		}
	}
	return replies, at.thread + ":" + at.channel, err
}

// conversation returns what stands under a card after a cursor, oldest first. With
// an error it returns what it has read of the thread.
func (p *Platform) conversation(ctx context.Context, in room, bot, card string, at cursor) ([]message, cursor, error) {
	for _, id := range []*string{&at.thread, &at.channel} {
		if !isSnowflake(*id) || compareIDs(*id, card) < 0 {
			*id = card
		}
	}
	var all []message
	if !in.isDirect() {
		// Where the bot got no thread, a person may have opened one.
		err := p.readAfter(ctx, card, at.thread, func(page []message) {
			all, at.thread = append(all, page...), page[len(page)-1].ID
		})
		if err = except(err, codeUnknownChannel); err != nil {
			return all, at, err
		}
	}
	if !in.isForum() {
		replies, upTo, err := p.repliesInChannel(ctx, in, bot, card, at.channel)
		if err != nil {
			return all, at, err
		}
		all, at.channel = append(all, replies...), upTo
	}
	slices.SortFunc(all, byAge)
	return all, at, nil
}

func byAge(a, b message) int { return compareIDs(a.ID, b.ID) }

// page returns the messages nearest to id on one side, "before" or "after",
// oldest first.
func (p *Platform) page(ctx context.Context, channel, side, id string) ([]message, error) {
	query := url.Values{side: {id}, "limit": {strconv.Itoa(pageSize)}}
	page, err := get[[]message](ctx, p.api, channelURL(channel, "messages")+"?"+query.Encode())
	slices.SortFunc(page, byAge)
	return page, err
}

// readAfter visits each page from id to the end of a channel.
func (p *Platform) readAfter(ctx context.Context, channel, id string, visit func([]message)) error {
	for {
		page, err := p.page(ctx, channel, "after", id)
		if err != nil || len(page) == 0 {
			return err
		}
		visit(page)
		if len(page) < pageSize {
			return nil
		}
		id = page[len(page)-1].ID
	}
}

func (p *Platform) message(ctx context.Context, channel, id string) (message, error) {
	return get[message](ctx, p.api, channelURL(channel, "messages", id))
}

// FindCards implements channels.Historian.
func (p *Platform) FindCards(ctx context.Context, channel string, since time.Time) ([]channels.Found, error) {
	// This machine's clock may run ahead of Discord's, and a miss means a double.
	const skew = time.Minute
	in, bot, err := p.roomAndBot(ctx, channel)
	if err != nil {
		return nil, err
	}
	var found []channels.Found
	sawAny := false
	collect := func(page []message) {
		for _, m := range page {
			sawAny = true
			if key := m.cardKey(); key != "" && m.isCard(bot) {
				found = append(found, channels.Found{Key: key, Post: in.post(m.ID)})
			}
		}
	}
	if in.isForum() {
		err = p.readForum(ctx, in, bot, since.Add(-skew), collect)
	} else {
		err = p.readAfter(ctx, channel, idBefore(since.Add(-skew)), collect)
	}
	if err == nil && !sawAny {
		err = p.checkHistory(ctx, in)
	}
	if hasCode(err, codeNoHistory) {
		err = errNoHistory(in)
	}
	if err != nil {
		return nil, err
	}
	return found, nil
}

// readForum visits the first message of each of the bot's posts since a time.
func (p *Platform) readForum(ctx context.Context, forum room, bot string, since time.Time, visit func([]message)) error {
	threads, err := p.activeThreads(ctx, forum)
	for before, more := "", true; more && err == nil; more = before != "" {
		var archived []*discordgo.Channel
		archived, before, err = p.archivedThreads(ctx, forum, since, before)
		threads = append(threads, archived...)
	}
	if err != nil {
		return err
	}
	var ids []string
	for _, t := range threads {
		if t.OwnerID == bot && compareIDs(t.ID, idBefore(since)) > 0 {
			ids = append(ids, t.ID)
		}
	}
	slices.SortFunc(ids, compareIDs)
	for _, id := range slices.Compact(ids) {
		first, err := p.message(ctx, id, id)
		if err == nil {
			visit([]message{first})
		} else if !hasCode(err, codeUnknownMessage, codeUnknownChannel) {
			return err
		}
	}
	return nil
}
