package discordsim

import (
	"fmt"
	"net/http"
	"strings"
)

// refusal is one of Discord's error answers.
type refusal struct {
	status  int
	Code    int    `json:"code"`
	Message string `json:"message"`
	Errors  object `json:"errors,omitempty"`
	// violation is set if only a bug in the bot can earn this answer.
	violation string
}

func refuse(status, code int, message string) *refusal {
	return &refusal{status: status, Code: code, Message: message}
}

// because marks a refusal as a violation.
func (r refusal) because(format string, args ...any) *refusal {
	r.violation = fmt.Sprintf(format, args...)
	return &r
}

var (
	errUnauthorized       = refuse(http.StatusUnauthorized, 0, "401: Unauthorized")
	errNoRoute            = refuse(http.StatusNotFound, 0, "404: Not Found").because("no such route")
	errOutage             = refuse(http.StatusServiceUnavailable, 0, "503: Service Unavailable")
	errUnknownChannel     = refuse(http.StatusNotFound, 10003, "Unknown Channel")
	errUnknownGuild       = refuse(http.StatusNotFound, 10004, "Unknown Guild")
	errUnknownMember      = refuse(http.StatusNotFound, 10007, "Unknown Member")
	errUnknownMessage     = refuse(http.StatusNotFound, 10008, "Unknown Message")
	errUnknownUser        = refuse(http.StatusNotFound, 10013, "Unknown User")
	errUnknownEmoji       = refuse(http.StatusBadRequest, 10014, "Unknown Emoji")
	errUnknownWebhook     = refuse(http.StatusNotFound, 10015, "Unknown Webhook")
	errUnknownInteraction = refuse(http.StatusNotFound, 10062, "Unknown interaction")
	errTooLarge           = refuse(http.StatusRequestEntityTooLarge, 40005, "Request entity too large")
	errAcknowledged       = refuse(http.StatusBadRequest, 40060, "Interaction has already been acknowledged.")
	errTagRequired        = refuse(http.StatusBadRequest, 40067, "A tag is required to create a forum post in this channel")
	errUserAgent          = refuse(http.StatusForbidden, 40333, "internal network error")
	errMissingAccess      = refuse(http.StatusForbidden, 50001, "Missing Access")
	errInDM               = refuse(http.StatusBadRequest, 50003, "Cannot execute action on a DM channel")
	errNotAuthor          = refuse(http.StatusForbidden, 50005, "Cannot edit a message authored by another user").because("the message is someone else's")
	errEmptyMessage       = refuse(http.StatusBadRequest, 50006, "Cannot send an empty message").because("the message is empty")
	errDMClosed           = refuse(http.StatusForbidden, 50007, "Cannot send messages to this user")
	errNotText            = refuse(http.StatusBadRequest, 50008, "Cannot send messages in a non-text channel")
	errMissingPermission  = refuse(http.StatusForbidden, 50013, "Missing Permissions")
	errChannelType        = refuse(http.StatusBadRequest, 50024, "Cannot execute action on this channel type")
	errWebhookToken       = refuse(http.StatusUnauthorized, 50027, "Invalid Webhook Token")
	errInvalidForm        = refuse(http.StatusBadRequest, 50035, "Invalid Form Body")
	errArchived           = refuse(http.StatusBadRequest, 50083, "Thread is archived")
	errInvalidJSON        = refuse(http.StatusBadRequest, 50109, "The request body contains invalid JSON.")
	errReplyNeedsHistory  = refuse(http.StatusForbidden, 160002, "Cannot reply without permission to read message history")
	errThreadExists       = refuse(http.StatusBadRequest, 160004, "A thread has already been created for this message")
	errLocked             = refuse(http.StatusForbidden, 160005, "Thread is locked")
	errTooManyThreads     = refuse(http.StatusBadRequest, 160006, "Maximum number of active threads reached")
	errNeedsThread        = refuse(http.StatusBadRequest, 220001, "Webhooks posted to forum channels must have a thread_name or thread_id")
	errThreadTwice        = refuse(http.StatusBadRequest, 220002, "Webhooks posted to forum channels cannot have both a thread_name and thread_id").because("the thread is given twice")
	errThreadNeedsForum   = refuse(http.StatusBadRequest, 220003, "Webhooks can only create threads in forum channels").because("the channel is no forum")
)

// fieldError builds the nested form in which Discord names a field, given a path
// such as "embeds.0.title".
func fieldError(path, problem string) *refusal {
	r := *errInvalidForm
	r.Errors = object{}
	node := r.Errors
	for key := range strings.SplitSeq(path, ".") {
		child := object{}
		node[key], node = child, child
	}
	node["_errors"] = []object{{"code": "BASE_TYPE_INVALID", "message": problem}}
	return &r
}

// invalid is a fieldError that is a violation.
func invalid(path, format string, args ...any) *refusal {
	problem := fmt.Sprintf(format, args...)
	return fieldError(path, problem).because("%s: %s", path, problem)
}
