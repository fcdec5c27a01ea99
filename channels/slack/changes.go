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

// Changes implements channels.ChangeReader, with one history call a page. It walks
// back from now by timestamps, which unlike Slack's cursors never expire.
func (p *Platform) Changes(ctx context.Context, channel string, gap channels.Gap, page string) (channels.Changes, error) {
	self, err := p.identity(ctx)
	if err != nil {
		return channels.Changes{}, err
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
		if inGap(m.LatestReply) && !slices.Equal(m.ReplyUsers, []string{self.user}) {
			activity.Latest = m.LatestReply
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

	if n := len(read.Messages); read.HasMore && n > 0 {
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
