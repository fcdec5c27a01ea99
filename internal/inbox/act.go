package inbox

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strconv"
	"strings"

	"messrelay/channels"
	"messrelay/mess"
	"messrelay/relay/auth"
	"messrelay/relay/ops"
	"messrelay/relay/requests"
)

// maxDrained is how much of a refused upload is read and dropped. A browser
// that is still sending shows an error of its own instead of the refusal.
const maxDrained = 1 << 30

// act does what a button or a form asks for. A refusal loses nothing: the script
// leaves the form as it is, and without it the page comes back filled in.
func (v Visit) act() error {
	parts, err := formParts(v.Request)
	if err != nil {
		return err
	}
	// No other site can make a browser send the header, and unlike the token it outlasts a sign-in.
	if !v.isFormToken(firstField(parts, "token")) && v.Header.Get(personHeader) != v.person() {
		return errForged
	}
	choice := channels.Choice{Action: channels.Action(v.PathValue("action")), Arg: v.URL.Query().Get("option")}
	d := draft{Form: controlID(choice), Action: requests.ActionOf(v.PathValue("ref"), choice), Fields: map[string][]string{}}
	notice, err := "", v.readForm(parts, &d)
	if choice.Action == channels.ActOption && choice.Arg != strconv.Itoa(d.Option) {
		err = errUnreadable
	}
	if err == nil {
		notice, err = v.perform(d)
	}
	switch {
	case err == nil && fromScript(v.Request):
		writeText(v.W, http.StatusOK, notice)
		return nil
	case err == nil:
		v.Redirect(v.place().at(requestPath(d.Ref))+"#latest", notice)
		return nil
	}
	_, _ = io.CopyN(io.Discard, v.Body, maxDrained)
	if wrong, ok := errors.AsType[wrongFields](err); ok {
		v.W.Header().Set("Mess-Field", wrong.firstKey)
	}
	if fromScript(v.Request) {
		return err
	}
	status, why := v.Explain(err)
	d.Refusal = why
	page, err := v.requestPage(d)
	if err != nil {
		return err
	}
	v.Render(status, pages, "inbox", page)
	return nil
}

func (v Visit) perform(d draft) (notice string, err error) {
	a := d.Action
	if a.Action == channels.ActFill {
		view, err := ops.Get.Call(v.Context(), v.exchange, requests.Lookup{Ref: a.Ref})
		if err != nil {
			return "", err
		}
		if a.Values, err = readFields(view.Thread.Request().Form, d.Fields, v.site.opts.Clock.Now().In(v.exchange.Zone())); err != nil {
			return "", err
		}
	}
	if why := mistake(a); why != "" {
		return "", mess.Refuse(mess.Invalid, "%s", why)
	}
	if a.Key != "" {
		// A form that is sent again with other words is another action.
		content, err := json.Marshal(a)
		if err != nil {
			return "", errUnreadable
		}
		a.Key = auth.Digest(strings.Join([]string{a.Ref, a.Key, string(content)}, "\n"))
	}
	outcome, err := ops.Act.Call(v.Context(), v.exchange, a)
	return outcome.Notice, err
}

// mistake finds what the relay would explain in terms of a chat's typed commands, or take for a denial.
func mistake(a requests.Action) string {
	wordless := strings.TrimSpace(a.Text) == ""
	empty := wordless && len(a.Files) == 0 && a.Location == nil
	switch a.Action {
	case channels.ActReply, channels.ActAnswer:
		if empty {
			return "There is nothing to send yet. Write something, or attach a file."
		}
	case channels.ActAllow, channels.ActAllowRule:
		if !empty {
			return "Nothing was allowed, because the agent would not hear what is in the reply box. Clear it to allow, or send it to deny with those words."
		}
	case channels.ActAsk:
		if wordless {
			return "Write your question first."
		}
	case channels.ActETA:
		if _, err := mess.ParseDuration(a.Text); err != nil {
			return "Write how long it will take, like 20m or 1h30m."
		}
	}
	return ""
}
