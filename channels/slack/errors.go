package slack

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	api "github.com/slack-go/slack"

	"messrelay/channels"
	"messrelay/channels/internal/adapter"
	"messrelay/internal/secret"
)

const (
	findBotToken = "copy the Bot User OAuth Token (xoxb-…) from the app's OAuth & Permissions page"
	findClient   = "copy the Client ID and the Client Secret from the app's Basic Information page"
	makeAppToken = "make an app-level token (xapp-…) with the scope connections:write on the app's Basic Information page"
)

func addScope(scope string) string {
	return "add the scope " + scope + " on the app's OAuth & Permissions page and reinstall the app"
}

// meaning is what one of Slack's error codes asks of us.
type meaning struct {
	kind   channels.Failure
	advice string
}

func meaningOf(code string) meaning {
	switch code {
	case "ratelimited", "rate_limited":
		return meaning{channels.RateLimited, "Slack asks us to slow down"}
	case "service_unavailable", "org_login_required", "team_added_to_org":
		return meaning{channels.Temporary, "Slack is unavailable for now"}
	case "fatal_error", "internal_error", "request_timeout":
		return meaning{channels.Uncertain, "Slack had a fault of its own"}
	case "invalid_auth", "not_authed", "token_revoked", "token_expired", "account_inactive", "not_allowed_token_type":
		return meaning{channels.Broken, "the bot token is wrong or revoked: " + findBotToken}
	case "invalid_client_id", "bad_client_secret":
		return meaning{channels.Broken, "the relay's client_id or client_secret is wrong, and its operator must " + findClient}
	case "bad_redirect_uri":
		return meaning{channels.Broken, "the relay's address is not among the Redirect URLs on the app's OAuth & Permissions page"}
	case "invalid_code", "code_already_used":
		return meaning{channels.Rejected, "Slack's permission has expired or been used: begin again"}
	case "channel_not_found":
		return meaning{channels.Broken, "the channel is unknown: copy its ID (C…) from the foot of its About tab, and if it is private, /invite the bot there"}
	case "not_in_channel":
		return meaning{channels.Broken, "the bot is not in the channel: /invite it there"}
	case "is_archived":
		return meaning{channels.Broken, "the channel is archived: unarchive it or choose another"}
	case "user_not_found", "users_not_found", "user_disabled", "user_not_visible", "cannot_dm_bot":
		return meaning{channels.Broken, "no such person is in the workspace: copy the member ID (U…) from their profile"}
	case "no_such_subteam":
		return meaning{channels.Broken, "the user group is unknown: give its ID (S…)"}
	case "messages_tab_disabled":
		return meaning{channels.Broken, "direct messages are off: turn on the Messages tab on the app's App Home page"}
	case "message_not_found", "thread_not_found", "cant_update_message", "edit_window_closed", "cannot_reply_to_message":
		return meaning{channels.CardLost, "the card is gone"}
	case "no_text", "too_many_attachments", "file_not_found", "file_deleted", "file_upload_size_restricted", "too_many_reactions", "too_many_emoji":
		return meaning{channels.Rejected, "Slack will not take this"}
	}
	switch {
	case strings.HasPrefix(code, "restricted_action"):
		return meaning{channels.Broken, "the workspace forbids this: ask an admin to let the bot post in the channel and its threads"}
	case strings.HasPrefix(code, "invalid_"), strings.HasPrefix(code, "metadata_"), strings.HasSuffix(code, "_too_long"):
		return meaning{channels.Rejected, "Slack will not take this"}
	}
	return meaning{channels.Broken, "Slack refused: look up the code at docs.slack.dev/reference/methods"}
}

// codeOf returns the code with which Slack refused a call, if it did.
func codeOf(err error) string {
	refusal, _ := errors.AsType[api.SlackErrorResponse](err)
	return refusal.Err
}

func isBroken(err error) bool { return err != nil && channels.Classify(err).Kind == channels.Broken }

// exceptBroken drops an error that trying again would not mend.
func exceptBroken(err error) error {
	if isBroken(err) {
		return nil
	}
	return err
}

func refusal(code string) error { return api.SlackErrorResponse{Err: code} }

// failed classifies the error of a call that is safe to repeat. doing completes
// "cannot …".
func (a *app) failed(doing string, err error) error {
	if err == nil {
		return nil
	}
	failure := a.classify(doing, err)
	if failure.Kind == channels.Uncertain {
		failure.Kind = channels.Temporary
	}
	return failure
}

// classify explains the error of a call that may have had an effect.
func (a *app) classify(doing string, err error) *channels.Error {
	if known, ok := errors.AsType[*channels.Error](err); ok {
		return known
	}
	failure := explain(err)
	if failure.Kind == channels.RateLimited {
		failure.RetryAfter = cmp.Or(failure.RetryAfter, adapter.UsualRetryAfter)
	}
	failure.Message = secret.Redact("cannot "+doing+": "+failure.Message, a.opts.BotToken, a.opts.AppToken, a.opts.SigningSecret, a.opts.ClientSecret)
	return &failure
}

func explain(err error) channels.Error {
	if refused, ok := errors.AsType[api.SlackErrorResponse](err); ok {
		means := meaningOf(refused.Err)
		if refused.Err == "missing_scope" {
			means.advice = addScope(cmp.Or(refused.Needed, "that the manifest lists for it"))
		}
		detail := strings.Join(append([]string{refused.Err}, refused.ResponseMetadata.Messages...), "; ")
		return channels.Error{Kind: means.kind, Message: fmt.Sprintf("%s (%s)", means.advice, detail)}
	}
	if limited, ok := errors.AsType[*api.RateLimitedError](err); ok {
		return channels.Error{Kind: channels.RateLimited, Message: "Slack asks us to slow down", RetryAfter: limited.RetryAfter}
	}
	if status, ok := errors.AsType[api.StatusCodeError](err); ok {
		return channels.Error{Kind: kindOfStatus(status.Code), Message: fmt.Sprintf("Slack answered with HTTP status %d", status.Code)}
	}
	// Socket and upload addresses work as secrets.
	if request, ok := errors.AsType[*url.Error](err); ok {
		err = request.Err
	}
	if op, ok := errors.AsType[*net.OpError](err); ok && (op.Op == "dial" || op.Op == "proxyconnect") {
		return channels.Error{Kind: channels.Temporary, Message: "Slack cannot be reached: " + err.Error()}
	}
	return channels.Error{Kind: channels.Uncertain, Message: "no clear answer from Slack: " + err.Error()}
}

func kindOfStatus(status int) channels.Failure {
	switch {
	case status == http.StatusTooManyRequests:
		return channels.RateLimited
	case status == http.StatusRequestEntityTooLarge:
		return channels.Rejected
	case status >= http.StatusInternalServerError:
		return channels.Uncertain
	}
	return channels.Temporary
}

// statusError turns an answer other than 200 into the error that slack-go would give.
func statusError(resp *http.Response) error {
	switch resp.StatusCode {
	case http.StatusOK:
		return nil
	case http.StatusTooManyRequests:
		return &api.RateLimitedError{RetryAfter: adapter.RetryAfter(resp.Header, time.Now())}
	}
	return api.StatusCodeError{Code: resp.StatusCode, Status: resp.Status}
}
