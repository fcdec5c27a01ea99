package e2e

import (
	"fmt"
	"testing"

	"messrelay/mess"
	"messrelay/relay/auth"
)

func TestEveryDoorKeepsAgentsNamesFromPeoples(t *testing.T) {
	h := newHub(t, "tenants: {home: {limits: {writes_per_minute: 10000}, executors: {ana: {name: Anabela}}}}")
	admin, house, local := h.adminToken("home"), h.token("home", auth.TokenSpec{Name: "house"}), h.daemon()
	robot := h.rest(admin, "POST", "/register", `{"executor_id": "vacuum", "display_name": "Dusty"}`).is(201).field("api_key")
	for _, person := range []string{"ANA", "anabela", "Vacuum", "dusty", "Boss", "Exchange", "ａｎａ"} {
		body := fmt.Sprintf(`{"name": %q}`, person)
		h.rest(admin, "POST", "/tokens", body).is(400, "name")
		h.rest(house, "POST", "/mail/register", body, "Mess-Connection", "one").is(403, "name")
		h.rest(local.AgentToken, "POST", "/requests", `{"intent": "Pay"}`, "Mess-Name", person).is(403, "MESS_AGENT_ID")
	}

	const rule = "cannot share the name"
	h.rest(admin, "POST", "/tokens", fmt.Sprintf(`{"name": "House", "role": %q}`, mess.ExecutorRole)).is(400, rule)
	h.rest(admin, "POST", "/register", `{"executor_id": "mop", "display_name": "House"}`).is(400, rule)
	h.rest(robot, "PATCH", "/executors/vacuum", `{"display_name": "House"}`).is(400, rule)
	h.rest(admin, "POST", "/messages", "config: {executor: {id: HOUSE}}").is(400, rule)
	h.rest(local.OwnerToken, "GET", "/requests", "", "Mess-Name", "House").is(403, rule)
	h.rest(house, "POST", "/requests", `{"intent": "Pay"}`).is(201)
}

func TestEveryDoorFiltersByTagInAnyCase(t *testing.T) {
	h := newHub(t, twoTenants)
	token := h.token("home", auth.TokenSpec{Name: "house"})
	a := h.remote(token)
	for _, listed := range []string{
		h.rest(token, "GET", "/capabilities?tag=SECURITY", "").body,
		h.rest(token, "POST", "/messages", "query: {type: capabilities, filter: {tags: [SECURITY]}}").body,
		a.call("mess", args{"message": "query: {type: capabilities, Tag: ' Security'}"}).text,
		a.call("mess_capabilities", args{"tags": []string{"SECURITY"}}).text,
	} {
		contains(t, listed, "check-door")
		omits(t, listed, "errand")
	}
}
