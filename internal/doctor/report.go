package doctor

import (
	"fmt"
	"slices"
	"strings"

	"messrelay/channels"
	"messrelay/internal/secret"
)

// reporter reports on one subject.
type reporter struct {
	exam           *exam
	check, subject string
}

func (e *exam) about(check, subject string) reporter { return reporter{e, check, subject} }

// within names a part of a tenant. The tenant is left out where it is the only one.
func (e *exam) within(tenant, part string) string {
	if !e.several {
		return part
	}
	return strings.TrimSuffix(tenant+"/"+part, "/")
}

func (r reporter) ok(format string, args ...any)   { r.say(OK, fmt.Sprintf(format, args...)) }
func (r reporter) warn(format string, args ...any) { r.say(Warning, fmt.Sprintf(format, args...)) }
func (r reporter) fail(format string, args ...any) { r.say(Failed, fmt.Sprintf(format, args...)) }

func (r reporter) failEach(err error) {
	for line := range strings.SplitSeq(err.Error(), "\n") {
		r.say(Failed, line)
	}
}

// failCall reports a failed call to a chat. An adapter names the fix only for what is
// Broken, so any other failure gets the advice to check the network.
func (r reporter) failCall(err error) {
	if channels.Classify(err).Kind == channels.Broken {
		r.fail("%v", err)
	} else {
		r.fail("%v; %s", err, fixNetwork)
	}
}

const fixNetwork = "check the network, and the API address if you set one, then try again"

// sayIfNew leaves out what another check has found already.
func (r reporter) sayIfNew(state State, messages ...string) {
	for _, message := range messages {
		if message != "" && !slices.Contains(r.exam.said, message) {
			r.say(state, message)
		}
	}
}

func (r reporter) say(state State, message string) {
	r.exam.said = append(r.exam.said, message)
	r.exam.found(Finding{r.check, r.subject, state, secret.Redact(message, r.exam.secrets...)})
}
