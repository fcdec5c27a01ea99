package mess

import (
	"encoding/json"
	"testing"
)

func TestARequestIsParsedOnceAndNeverStale(t *testing.T) {
	opened := asked("{intent: Look, needed_by: 2h, context: [Shed], options: [a, b], colour: red}")
	var loaded Thread
	same(t, json.Unmarshal(must(json.Marshal(opened)), &loaded), nil)
	erased := EraseThread(opened, ana, minute(5))
	for name, thread := range map[string]Thread{
		"opened": opened, "loaded": loaded, "decoded": decoded(encoded(opened)), "erased": erased,
		"answered":       then(opened, says(ana, 1, "response: Shut")),
		"merged":         Merge(opened, decoded(encoded(then(opened, says(ana, 1, "status: claimed"))))).Thread,
		"erased by file": Merge(opened, decoded(encoded(erased))).Thread,
	} {
		same(t, thread.Request(), parseRequest(thread.Messages[0]))
		if n := testing.AllocsPerRun(1, func() { thread.Request() }); n > 0 {
			t.Errorf("%s: reading the request allocates %v times", name, n)
		}
	}
	same(t, loaded.Request().Custom, []Field{{"colour", Text("red")}})
}
