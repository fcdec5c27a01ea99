package mess

import (
	"encoding/json"
	"testing"
	"time"
)

func FuzzTimes(f *testing.F) {
	for _, seed := range []string{
		"1h30m", "2 days", "PT5M", "2026-02-01 8:00", "2026-02-01T08:00:00+01:00", "10:30pm", "9999999999d",
		"9999-12-31T23:00:00-05:00", "0000-01-01T00:00:00+01:00",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if d, err := ParseDuration(text); err == nil && d < 0 {
			t.Errorf("a duration of %v", d)
		}
		if d, err := ParseTimeOfDay(text); err == nil && (d < 0 || d > 24*time.Hour) {
			t.Errorf("a time of day of %v", d)
		}
		if at, err := parseMoment(text, noon, time.UTC, true); err == nil {
			_, unstorable := at.UTC().MarshalJSON()
			if back, err := ParseTime(Time(at).Scalar(), time.UTC); err != nil || unstorable != nil || !back.Equal(at) {
				t.Errorf("%v reads back as %v: %v, %v", at, back, err, unstorable)
			}
		}
	})
}

func FuzzCatalog(f *testing.F) {
	f.Add("id: camera\ndescription: Takes photos\ntags: [a, b]\n---\n- {id: door}")
	f.Add("{id: ana, name: Ana, capabilities: [camera, {door: north}], preferences: {min_priority: urgent, quiet_hours: {start: 22:00, end: 7am, timezone: UTC}}}")
	f.Fuzz(func(t *testing.T, text string) {
		capabilities, capabilitiesErr := ParseCapabilities([]byte(text))
		_, profileErr := ParseProfile([]byte(text))
		for _, err := range []error{capabilitiesErr, profileErr} {
			if err != nil && CodeOf(err) == "" {
				t.Errorf("not a refusal: %v", err)
			}
		}
		for _, c := range capabilities {
			if c.ID == "" {
				t.Errorf("a capability without an id: %+v", c)
			}
		}
	})
}

// survives requires that a thread is the same once it has been stored, and that
// its own file brings it no news.
func survives(t *testing.T, thread Thread) {
	t.Helper()
	var stored Thread
	same(t, json.Unmarshal(must(json.Marshal(thread)), &stored), nil)
	same(t, encoded(stored), encoded(thread))

	mirrored := decoded(encoded(thread))
	same(t, identities(mirrored), identities(thread))
	if merged := Merge(thread, mirrored); len(merged.New) > 0 || merged.Behind || merged.Thread.Status != thread.Status {
		t.Errorf("merging its own file gave %+v", merged)
	}
}
