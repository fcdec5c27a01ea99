package e2e

import (
	"net/url"
	"strings"
	"testing"
)

func TestAGrantComesAndGoesWithAChatRole(t *testing.T) {
	r, chat, config := hostedDiscord(t, "signup: open")
	front, chess := newFront(t), newClub(chat, "Chess")
	config = strings.Replace(config, publicSite, front.URL, 1)
	h := front.before(r.hub(config))
	restart := func() {
		h.succeeds("stop")
		front.before(r.hub(config))
	}

	bo, a := h.visitor(), h.app("<b>Claude</b>")
	answer := r.types(chess.bo, chess.Channel(), "/mess-setup")
	contains(t, answer, front.URL+"/mcp")
	bo.load(h.url+"/signin", url.Values{"link": {signInLink.FindString(answer)}}).is(303)
	bo.load(a.consentPage(), nil).is(200, "Chess", chess.tenant)
	pair := a.grantedBy(bo, "")
	h.tryMCP(pair.access).is(200)
	bo.load(h.url+"/console/access", nil).is(200, "&lt;b&gt;Claude&lt;/b&gt;")

	// After each restart, the daemon has yet to ask Discord about the role.
	chess.SetAvailable(false)
	restart()
	a.refresh(pair).is(503)
	chess.SetAvailable(true)
	chess.SetMember(chess.bo)
	restart()
	a.refresh(pair).is(400, "invalid_grant")
	h.tryMCP(pair.access).is(401)
}
