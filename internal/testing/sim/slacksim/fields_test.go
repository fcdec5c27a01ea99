package slacksim_test

import (
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	"messrelay/internal/testing/sim/slacksim"
)

// uncatalogued holds what the Java SDK's field lists leave out or keep generic:
// Block Kit, form values, and members that they list for messages elsewhere only.
var uncatalogued = []string{
	".event.blocks", ".event.message.blocks", ".event.previous_message.blocks", ".message.blocks",
	".view.blocks", ".view.state.values", ".event.view.blocks", ".event.view.state.values",
	".event.parent_user_id", ".event.message.app_id", ".event.previous_message.app_id",
	".event.message.reply_users", ".event.previous_message.reply_users",
}

func compareFields(t *testing.T, path string, sent, listed any) {
	t.Helper()
	switch {
	case slices.Contains(uncatalogued, path):
	case listed == nil:
		t.Errorf("%s is not in the list", path)
	case reflect.TypeOf(sent) != reflect.TypeOf(listed):
		t.Errorf("%s is %T, listed as %T", path, sent, listed)
	default:
		if members, ok := sent.(map[string]any); ok {
			for key, value := range members {
				compareFields(t, path+"."+key, value, listed.(map[string]any)[key])
			}
		}
		if items, ok := sent.([]any); ok {
			for _, item := range items {
				compareFields(t, path, item, doc{listed}.at("0").value)
			}
		}
	}
}

func TestPayloadsMatchSlacksFieldLists(t *testing.T) {
	shared := os.Getenv("MESS_TEST_SHARED")
	if shared == "" {
		t.Skip("set MESS_TEST_SHARED to the folder that holds contracts/slack-payloads")
	}
	check := func(name string, sent doc) {
		t.Run(name, func(t *testing.T) {
			listed, err := os.ReadFile(filepath.Join(shared, "contracts", "slack-payloads", name+".json"))
			must(t, err)
			compareFields(t, "", sent.value, parse(listed).value)
		})
	}
	w := newWorld(t, slacksim.Options{})
	card := w.card()
	k := w.connect()
	check("apps.connections.open", w.get(w.APIURL()+"apps.connections.open", w.AppToken()).doc)

	form, click := w.openForm(k, card)
	check("BlockActionPayload", click)
	w.submit(form, "a", photo)
	check("ViewSubmissionPayload", k.next())
	w.command("/mess")
	command := k.next()
	// The list has the parsed form of this member, which is a string on the wire.
	command.value.(map[string]any)["is_enterprise_install"] = command.text("is_enterprise_install") == "true"
	check("SlashCommandPayload", command)

	w.Share(w.ana, card, "a",
		slacksim.Upload{File: photo, Thumbnail: []byte("a"), Voice: true},
		slacksim.Upload{File: photo, Stub: true}, slacksim.Upload{File: photo, External: true})
	check("MessageFileSharePayload", k.next())
	w.Broadcast(w.ana, card, "a")
	check("MessageThreadBroadcastPayload", k.next())
	reply := w.Reply(w.ana, card, "a")
	k.next()
	w.Edit(reply, "b")
	check("MessageChangedPayload", k.next())
	w.Unfurl(card)
	check("MessageChangedPayload", k.next())
	w.Delete(reply)
	check("MessageDeletedPayload", k.next())
	w.call("views.publish", "user_id", w.ana.ID, "view", `{"type":"home","blocks":[]}`)
	w.OpenHome(w.ana)
	check("AppHomeOpenedPayload", k.next())
	w.RevokeToken()
	check("TokensRevokedPayload", k.next())
	check("AppUninstalledPayload", k.next())
}
