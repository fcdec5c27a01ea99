package slack

import (
	"cmp"
	"context"
	"net/url"
	"slices"
	"strings"
	"time"

	"messrelay/channels"
)

const pointerPage = "pointer "

// Changes implements channels.ChangeReader, with one history call a page. It walks
// back from now by timestamps, which unlike Slack's cursors never expire. The replies
// to a reminder in the channel are a page of their own, as its card's history lacks them.
func (p *Platform) Changes(ctx context.Context, channel string, gap channels.Gap, page string) (channels.Changes, error) {
	self, err := p.identity(ctx)
	if err != nil {
		return channels.Changes{}, err
	}
	if reminder, ok := strings.CutPrefix(page, pointerPage); ok {
		return p.underPointer(ctx, self, channel, reminder)
	}
	// unplaced is the newest direct message whose card, which stands above it, is yet to come.
	latest, unplaced, _ := strings.Cut(page, " ")
	query := url.Values{"channel": {channel}}
	if latest != "" {
		query.Set("latest", latest)
	}
	read, err := p.readPage(ctx, readChannel, query)
	if err != nil {
		return channels.Changes{}, err
	}

	inGap := func(ts string) bool { return ts != "" && !timeOf(ts).Before(gap.Since.Truncate(time.Microsecond)) }
	var (
		changes channels.Changes
		written []message
	)
	for _, m := range read.Messages {
		if !m.topLevel() {
			continue
		}
		activity := channels.Activity{Root: m.TS}
		if inGap(m.LatestReply) && !slices.Equal(m.ReplyUsers, []string{self.User}) {
			activity.Latest = m.LatestReply
		}
		if activity.Latest != "" && m.is(pointerMark, self) {
			changes.Next = pointerPage + m.TS + " " + m.Metadata.Payload.Card
			break
		}
		switch {
		case isDirect(channel) && m.is(cardMark, self):
			// History has what stands below the card.
			activity.Latest, unplaced, written = max(activity.Latest, unplaced), "", nil
		case m.mayBeFromPerson(self) && (inGap(m.TS) || inGap(m.Edited.TS)):
			written = append(written, m)
			if isDirect(channel) {
				unplaced = cmp.Or(unplaced, m.TS)
			}
		}
		if activity.Latest != "" {
			changes.Threads = append(changes.Threads, activity)
		}
	}

	if n := len(read.Messages); read.HasMore && n > 0 && changes.Next == "" {
		last := read.Messages[n-1].TS
		if inGap(last) || (!gap.Oldest.IsZero() && timeOf(last).After(gap.Oldest)) {
			changes.Next = last + " " + unplaced
		}
	}
	if isDirect(channel) && changes.Next != "" {
		return changes, nil
	}
	slices.Reverse(written)
	changes.Messages, _, err = p.replies(ctx, self, spot{channel: channel}, written)
	return changes, err
}

// underPointer returns the replies to a pointer as replies to its card.
func (p *Platform) underPointer(ctx context.Context, self *identity, channel, page string) (channels.Changes, error) {
	pointer, card, _ := strings.Cut(page, " ")
	messages, err := p.readAll(ctx, spot{channel, pointer}, pointer)
	if err != nil && channels.Classify(err).Kind != channels.CardLost {
		return channels.Changes{}, err
	}
	replies, _, err := p.replies(ctx, self, spot{channel, card}, messages)
	return channels.Changes{Messages: replies, Next: pointer}, err
}
