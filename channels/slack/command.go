package slack

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strings"

	"messrelay/channels"
)

// command is a use of /mess.
type command struct {
	Channel string `json:"channel_id"`
	User    string `json:"user_id"`
	Handle  string `json:"user_name"`
	Team    string `json:"team_id"`
	Text    string `json:"text"`
	// ResponseURL takes an answer that is too late for the ack.
	ResponseURL string `json:"response_url"`
}

// onCommand answers in the ack or at the command's own URL. Only the person sees
// either, and both work in channels that the bot is not in.
func (s *session) onCommand(ctx context.Context, d delivery) {
	var c command
	if err := decode(d.payload, &c); err != nil {
		s.unreadable(d, err)
		return
	}
	late := s.opts.Clock.AfterFunc(ackDeadline, func() { d.ack(nil) })
	answer, err := s.answer(ctx, c)
	if err != nil {
		s.opts.Log.Warn("a Slack command failed", "workspace", s.team, "error", err)
		answer = renderNotice(channels.Remark{Text: s.handler.Word(s.origin(c.Channel), channels.TryAgain)})
	}
	if late.Stop() {
		d.ack(answer)
	} else if err := s.answerLate(ctx, c, answer); err != nil {
		s.opts.Log.Warn("the answer to a Slack command was not shown", "error", s.failed("answer /mess", err))
	}
}

func (s *session) answer(ctx context.Context, c command) (payload, error) {
	in, err := s.read(ctx)
	if s.distributed() && in.Token == "" && (err == nil || isBroken(err)) {
		return renderNotice(channels.Remark{Text: s.handler.Word(s.origin(c.Channel), channels.Reinstall) + " " + in.Page}), nil
	}
	if err != nil {
		return payload{}, err
	}
	if words := strings.Fields(c.Text); s.distributed() && len(words) > 0 && strings.EqualFold(words[0], channels.SetupWord) {
		s.joinFor(ctx, c)
	}
	list, err := s.handler.Command(ctx, s.origin(c.Channel), s.promptly(ctx, sender{c.User, c.Handle, c.Team}), c.Text)
	return renderListing(list), err
}

// joinFor saves an admin from inviting the bot to a public channel. If it fails, the
// set-up that follows says what to do.
func (s *session) joinFor(ctx context.Context, c command) {
	standing, err := s.Membership(ctx, s.team, c.User)
	if standing == channels.Admin {
		_, _, _, err = s.api.JoinConversationContext(ctx, c.Channel)
	}
	if err != nil {
		s.opts.Log.Debug("the bot did not join a Slack channel", "error", s.failed("join "+c.Channel, err))
	}
}

func (s *session) answerLate(ctx context.Context, c command, answer payload) error {
	body, _ := json.Marshal(answer) // blocks hold only strings and numbers
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, c.ResponseURL, bytes.NewReader(body))
	if err != nil || !s.mayHaveToken(req.URL) {
		return errors.New("its address is not Slack's")
	}
	req.Header.Set("Content-Type", "application/json")
	resp, err := s.http.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	return statusError(resp)
}
