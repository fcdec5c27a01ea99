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

// After the active threads, a page of Changes is one of these and a place in it.
const (
	archivedPage = "archived "
	messagesPage = "messages "
)

// Changes implements channels.ChangeReader. Active threads are listed before archived
// ones, so that a thread which is archived in between is still found.
func (p *Platform) Changes(ctx context.Context, channel string, gap channels.Gap, page string) (changes channels.Changes, err error) {
	in, bot, err := p.roomAndBot(ctx, channel)
	if err != nil {
		return changes, err
	}
	if page == "" {
		p.forgetFeed(channel) // The gateway may run on another replica, which alone hears of edits.
	}
	start := idBefore(gap.Since)
	if after, ok := strings.CutPrefix(page, messagesPage); ok {
		return p.changedMessages(ctx, in, bot, after)
	}
	if in.isDirect() {
		return p.changedMessages(ctx, in, bot, start)
	}

	var threads []*discordgo.Channel
	if before, ok := strings.CutPrefix(page, archivedPage); !ok {
		threads, err = p.activeThreads(ctx, in)
		changes.Next = archivedPage
	} else if threads, before, err = p.archivedThreads(ctx, in, gap.Since, before); before != "" {
		changes.Next = archivedPage + before
	} else if !in.isForum() {
		changes.Next = messagesPage + start
	}
	if hasCode(err, codeNoAccess, codeNoHistory) {
		err = errNoHistory(in)
	}
	if err != nil {
		return channels.Changes{}, err
	}
	for _, t := range threads {
		if compareIDs(t.LastMessageID, start) > 0 {
			changes.Threads = append(changes.Threads, channels.Activity{Root: t.ID, Latest: t.LastMessageID})
		}
	}
	return changes, nil
}

func (p *Platform) changedMessages(ctx context.Context, in room, bot, after string) (changes channels.Changes, err error) {
	page, err := p.page(ctx, in.id, "after", after)
	if err != nil {
		return changes, err
	}
	// above is the root of a plain direct message, once that is known.
	var above *root
	for _, m := range page {
		if m.isCard(bot) {
			above = &root{m.ID, true}
		}
		if !m.isFromPerson() {
			continue
		}
		plain, under := in.isDirect() && m.repliesTo() == "", root{}
		if plain && above != nil {
			under = *above
		} else if under, err = p.rootInChannel(ctx, in, bot, m); err != nil {
			return channels.Changes{}, err
		}
		if plain {
			above = &under
		}
		changes.Messages = append(changes.Messages, p.replyOf(ctx, m, in, bot, under))
	}
	if len(page) == pageSize {
		changes.Next = messagesPage + page[len(page)-1].ID
	}
	return changes, nil
}

// activeThreads lists those of one channel. Discord tells them only by server.
func (p *Platform) activeThreads(ctx context.Context, in room) ([]*discordgo.Channel, error) {
	list, err := get[discordgo.ThreadsList](ctx, p.api, discordgo.EndpointGuildActiveThreads(in.guild))
	return slices.DeleteFunc(list.Threads, func(t *discordgo.Channel) bool { return t.ParentID != in.id }), err
}

// archivedThreads returns one page of a channel's archived threads, latest first. next
// is the before of the following page, or empty once the list has passed since.
func (p *Platform) archivedThreads(ctx context.Context, in room, since time.Time, before string) (threads []*discordgo.Channel, next string, err error) {
	query := url.Values{"limit": {strconv.Itoa(pageSize)}}
	if before != "" {
		query.Set("before", before)
	}
	list, err := get[discordgo.ThreadsList](ctx, p.api, discordgo.EndpointChannelPublicArchivedThreads(in.id)+"?"+query.Encode())
	if n := len(list.Threads); list.HasMore && n > 0 {
		if last := list.Threads[n-1].ThreadMetadata; last != nil && !last.ArchiveTimestamp.Before(since) {
			next = last.ArchiveTimestamp.Format(time.RFC3339Nano)
		}
	}
	return list.Threads, next, err
}
