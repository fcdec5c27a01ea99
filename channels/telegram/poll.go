package telegram

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/PaulSonOfLars/gotgbot/v2"
	"github.com/cenkalti/backoff/v5"

	"messrelay/channels"
	"messrelay/internal/sleep"
)

const (
	longPoll = 25 * time.Second
	// shortPoll is the pause between polls while an update is unfinished. Telegram then
	// answers at once, with that update again.
	shortPoll = 200 * time.Millisecond
	// albumPause is how long an album must stop growing, as nothing marks its end.
	albumPause = time.Second
	// clickTimeout is how long a click waits for the updates before it.
	clickTimeout = 500 * time.Millisecond
	// fullPoll is the most updates that one poll brings.
	fullPoll = 100
)

// poll makes Telegram forget every update below the offset.
func (p *Platform) poll(ctx context.Context, offset int64, wait time.Duration) ([]gotgbot.Update, error) {
	if _, err := p.self(ctx); err != nil {
		return nil, err
	}
	return call(ctx, p, func(ctx context.Context) ([]gotgbot.Update, error) {
		return p.bot.GetUpdatesWithContext(ctx, &gotgbot.GetUpdatesOpts{
			Offset: offset, Timeout: int64(wait.Seconds()),
			AllowedUpdates: []string{"message", "edited_message", "callback_query", "message_reaction", "my_chat_member"},
		})
	})
}

// Keeps implements channels.Backlog.
func (*Platform) Keeps() time.Duration { return 24 * time.Hour }

// Drained implements channels.Backlog. Despite its name, the call counts for a bot that polls too.
func (p *Platform) Drained(ctx context.Context) error {
	info, err := call(ctx, p, func(ctx context.Context) (*gotgbot.WebhookInfo, error) {
		return p.bot.GetWebhookInfoWithContext(ctx, nil)
	})
	if err == nil && info.PendingUpdateCount > 0 {
		return errors.New("replies or clicks are still waiting at Telegram")
	}
	return err
}

// Run implements channels.Platform. gotgbot's own loop would move the offset before an
// update is stored.
func (p *Platform) Run(ctx context.Context, h channels.Handler) error {
	ctx, stop := context.WithCancel(ctx)
	q := &queue{events: events{Platform: p, ctx: ctx, handler: h}}
	defer q.working.Wait()
	defer stop()
	pause := backoff.NewExponentialBackOff()
	pause.MaxInterval = 30 * time.Second
	var offset int64
	var wait time.Duration // It is zero while the connection is not online.
	for {
		updates, err := p.poll(ctx, offset, wait)
		switch {
		case ctx.Err() != nil:
			return nil
		case err != nil:
			h.Status(channels.Status{Problem: err.Error()})
			if errors.Is(err, errToken) {
				return err
			}
			wait = 0
			_ = sleep.On(ctx, p.clock, max(pause.NextBackOff(), channels.Classify(err).RetryAfter))
			continue
		}
		// It counts as online once what people wrote meanwhile is stored.
		var stored bool
		if offset, stored = q.take(updates); wait == 0 && stored && len(updates) < fullPoll {
			wait = longPoll
			pause.Reset()
			h.Status(channels.Status{Online: true})
			h.Connected()
		}
	}
}

// queue hands on each update once, however often Telegram repeats it. Those of one chat go in
// order, and do not hold up another's.
type queue struct {
	events
	// jobs holds the updates of the last poll, by ID.
	jobs map[int64]*job
}

type job struct {
	came time.Time
	// done is nil until the job starts, and closed once the update is stored.
	done chan struct{}
}

// take starts the updates that are new, and returns the offset that confirms those which
// are stored. With no updates it is zero, since after an idle week IDs start again anywhere.
func (q *queue) take(updates []gotgbot.Update) (offset int64, allStored bool) {
	jobs := map[int64]*job{}
	for _, u := range updates {
		jobs[u.UpdateId] = cmp.Or(q.jobs[u.UpdateId], &job{came: q.clock.Now()})
	}
	q.jobs = jobs
	q.start(updates)

	limit, cancel := context.WithTimeout(q.ctx, shortPoll)
	defer cancel()
	for _, u := range updates {
		if !finished(limit, jobs[u.UpdateId].done) {
			return u.UpdateId, false
		}
		offset = u.UpdateId + 1
	}
	return offset, true
}

func finished(ctx context.Context, all ...chan struct{}) bool {
	for _, done := range all {
		select {
		case <-done:
		case <-ctx.Done():
		}
		select {
		case <-done:
		default:
			return false
		}
	}
	return true
}

func (q *queue) start(updates []gotgbot.Update) {
	behindAlbum := false
	for i, u := range updates {
		isClick := u.CallbackQuery != nil
		if q.jobs[u.UpdateId].done != nil || behindAlbum && !isClick {
			continue
		}
		together := updates[i : i+1]
		if album := albumOf(u.Message); album != "" {
			together = slices.DeleteFunc(slices.Clone(updates[i:]), func(other gotgbot.Update) bool { return albumOf(other.Message) != album })
			if behindAlbum = q.clock.Since(q.jobs[together[len(together)-1].UpdateId].came) < albumPause; behindAlbum {
				continue
			}
		}
		done := make(chan struct{})
		clicks, messages := q.before(u, updates[:i])
		for _, part := range together {
			q.jobs[part.UpdateId].done = done
		}
		q.working.Go(func() {
			brief, cancel := context.WithTimeout(q.ctx, clickTimeout)
			defer cancel()
			finished(brief, slices.Concat(clicks, messages)...)
			if (isClick || finished(q.ctx, messages...)) && q.persist(together) {
				close(done)
			}
		})
	}
}

// before returns the done of the earlier jobs in an update's chat that have started.
func (q *queue) before(u gotgbot.Update, earlier []gotgbot.Update) (clicks, messages []chan struct{}) {
	for _, other := range earlier {
		switch done := q.jobs[other.UpdateId].done; {
		case done == nil, chatOf(u) != chatOf(other) && chatOf(u) != 0 && chatOf(other) != 0:
		case other.CallbackQuery != nil:
			clicks = append(clicks, done)
		default:
			messages = append(messages, done)
		}
	}
	return clicks, messages
}

// chatOf is zero for an update that keeps its place among those of all chats, such as a group's move.
func chatOf(u gotgbot.Update) int64 {
	switch m := cmp.Or(u.Message, u.EditedMessage); {
	case m != nil && m.MigrateToChatId == 0 && m.MigrateFromChatId == 0:
		return m.Chat.Id
	case u.CallbackQuery != nil && u.CallbackQuery.Message != nil:
		return u.CallbackQuery.Message.GetChat().Id
	case u.MessageReaction != nil:
		return u.MessageReaction.Chat.Id
	}
	return 0
}

func albumOf(m *gotgbot.Message) string {
	if m == nil || m.MediaGroupId == "" {
		return ""
	}
	return decimal(m.Chat.Id) + "#" + m.MediaGroupId
}

// persist tries until the updates are stored, and reports false if the run ends first.
func (q *queue) persist(updates []gotgbot.Update) bool {
	_, err := backoff.Retry(q.ctx, func() (struct{}, error) { return struct{}{}, q.handle(updates) },
		backoff.WithMaxElapsedTime(0),
		backoff.WithNotify(func(err error, _ time.Duration) { q.log.Warn("cannot store a Telegram update yet", "problem", err) }))
	return err == nil
}
