package inbox

import (
	"net/http"

	"messrelay/relay/ops"
	"messrelay/relay/prompts"
)

// setAway says whether coding agents' prompts go out at once, or wait at the keyboard.
func (v Visit) setAway() error {
	if err := v.readPlainForm(); err != nil {
		return err
	}
	if _, err := ops.SetAway.Call(v.Context(), v.exchange, prompts.Whereabouts{Away: v.PostFormValue("away") != ""}); err != nil {
		return err
	}
	http.Redirect(v.W, v.Request, v.place().at("/"), http.StatusSeeOther)
	return nil
}
