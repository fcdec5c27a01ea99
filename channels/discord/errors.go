package discord

import (
	"cmp"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"time"

	"messrelay/channels"
	"messrelay/channels/internal/adapter"
)

// The codes of Discord's errors that the adapter acts on.
const (
	codeUnknownChannel = 10003
	codeUnknownMember  = 10007
	codeUnknownMessage = 10008
	codeUnknownUser    = 10013
	codeAcknowledged   = 40060
	codeNoAccess       = 50001
	codeNoPermission   = 50013
	codeArchived       = 50083
	codeNoHistory      = 160002
	codeThreadExists   = 160004
	codeLocked         = 160005
	codeTooManyThreads = 160006
)

const (
	fixToken   = "reset it in the Developer Portal under Bot, and set MESS_DISCORD_TOKEN or the connection's token"
	fixChannel = "turn on Developer Mode in Discord, right-click the channel and choose Copy Channel ID"
	fixAccess  = "invite the bot to the server, and give its role View Channel in the channel's settings"
	fixDirect  = "the person must share a server with the bot and allow direct messages from its members"
	fixIntent  = "turn on Message Content Intent in the Developer Portal under Bot"
	fixKind    = "choose a text or forum channel"
	fixTags    = "give the forum a tag that anyone may use, or turn off Require Tags in its settings"
)

// fixes holds the errors that the operator must mend, and how.
var fixes = map[int]string{
	40001: fixToken, 50014: fixToken,
	codeUnknownChannel: fixChannel,
	codeUnknownUser:    "turn on Developer Mode in Discord, right-click the person and choose Copy User ID",
	10004:              fixAccess, codeNoAccess: fixAccess,
	codeNoPermission: "give the bot's role the missing permission in the channel's settings",
	codeNoHistory:    "give the bot's role Read Message History in the channel's settings",
	codeLocked:       "unlock the thread, or give the bot's role Manage Threads",
	50007:            fixDirect, 50278: fixDirect,
	50003: fixKind, 50008: fixKind, 50024: fixKind, 40058: fixKind,
	40067: fixTags,
	40333: "a proxy has changed the User-Agent header; let it through",
}

// passing holds the errors that mend themselves.
var passing = []int{20016, 20028, 20029, 30046, 40003, 40004, 40062, 130000, codeArchived, codeTooManyThreads}

// refusal is an answer of Discord's that is no success.
type refusal struct {
	failure *channels.Error
	status  int
	code    int
	// global is set for a rate limit on every route.
	global bool
	// lostReference is set for a reply to a message that is gone.
	lostReference bool
}

func (r *refusal) Error() string { return r.failure.Message }
func (r *refusal) Unwrap() error { return r.failure }

func refusalOf(route route, resp *http.Response, body []byte) *refusal {
	var said struct {
		Code       int                        `json:"code"`
		Message    string                     `json:"message"`
		RetryAfter float64                    `json:"retry_after"`
		Global     bool                       `json:"global"`
		Errors     map[string]json.RawMessage `json:"errors"`
	}
	// A proxy's error page is not JSON, and then the status says it all.
	_ = json.Unmarshal(body, &said)

	status, fix := resp.StatusCode, fixes[said.Code]
	failure := adapter.Fail(channels.Rejected, "Discord answered %q (HTTP %d, code %d)",
		cmp.Or(said.Message, http.StatusText(status)), status, said.Code)
	switch {
	case status == http.StatusTooManyRequests:
		failure.Kind = channels.RateLimited
		failure.RetryAfter = cmp.Or(adapter.Seconds(said.RetryAfter), adapter.RetryAfter(resp.Header, time.Now()), adapter.UsualRetryAfter)
	case status == http.StatusUnauthorized:
		failure.Kind, fix = channels.Broken, "the bot token is wrong; "+fixToken
	case status >= http.StatusInternalServerError:
		// Should a 503 have taken effect after all, a nonce stops the double.
		refusedAndSafe := status == http.StatusServiceUnavailable && route.takesNonce()
		failure.Kind = uncertainIf(route.createsMessage() && !refusedAndSafe)
	case fix != "":
		failure.Kind = channels.Broken
	case slices.Contains(passing, said.Code), status == http.StatusRequestTimeout:
		failure.Kind = channels.Temporary
	case said.Code == 0 && status != http.StatusBadRequest && status != http.StatusRequestEntityTooLarge:
		failure.Kind, fix = channels.Broken, "check the API address and any proxy on the way"
	case len(said.Errors) > 0:
		details, _ := json.Marshal(said.Errors)
		fix = cut(string(details), 400)
	}
	if fix != "" {
		failure.Message += ": " + fix
	}
	return &refusal{
		failure: failure, status: status, code: said.Code,
		global:        said.Global || resp.Header.Get("X-RateLimit-Scope") == "global",
		lostReference: said.Errors["message_reference"] != nil,
	}
}

func uncertainIf(mayHavePosted bool) channels.Failure {
	if mayHavePosted {
		return channels.Uncertain
	}
	return channels.Temporary
}

func hasCode(err error, codes ...int) bool {
	refused, ok := errors.AsType[*refusal](err)
	return ok && slices.Contains(codes, refused.code)
}

// except returns nil in place of an error with one of the codes.
func except(err error, codes ...int) error {
	if hasCode(err, codes...) {
		return nil
	}
	return err
}

func errCardLost() error {
	return adapter.Fail(channels.CardLost, "the card has been deleted from Discord")
}
