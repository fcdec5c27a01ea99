package mess

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/unicode/norm"
)

// Capability is something that executors can do.
type Capability struct {
	ID          string   `json:"id"`
	Description string   `json:"description"`
	Tags        []string `json:"tags"`
}

// WithTags returns the capabilities that have any of the tags, in any letter case.
// Blank tags do not count, and without any it returns all.
func WithTags(all []Capability, tags ...string) []Capability {
	tags = slices.DeleteFunc(slices.Clone(tags), func(tag string) bool { return strings.TrimSpace(tag) == "" })
	return slices.DeleteFunc(slices.Clone(all), func(c Capability) bool {
		return len(tags) > 0 && !slices.ContainsFunc(c.Tags, func(tag string) bool {
			return slices.ContainsFunc(tags, func(wanted string) bool { return SameName(wanted, tag) })
		})
	})
}

// Profile describes an executor.
type Profile struct {
	ID           string   `json:"id"`
	Name         string   `json:"display_name"`
	Capabilities []string `json:"capabilities"`
	// MinPriority is empty if they take all.
	MinPriority   Priority       `json:"min_priority,omitempty"`
	QuietHours    QuietHours     `json:"-"`
	Notifications []Notification `json:"-"`
	// AddedBy is who answers for the Notifications. No file can say that.
	AddedBy string `json:"-"`
	// Lost is set if they were stored with a key that has been given up.
	Lost bool `json:"-"`
}

// QuietHours hold back all but urgent requests. Equal Start and End mean none.
type QuietHours struct {
	// Start and End are times of day, counted on the clock's face from midnight.
	Start, End time.Duration
	// Zone is a name for time.LoadLocation.
	Zone string
}

// IsCatalogFile reports whether a file in capabilities/ or executors/ is to be read.
func IsCatalogFile(name string) bool {
	extension := strings.ToLower(path.Ext(name))
	return isPlainName(name) && name[0] != '_' && (extension == ".yaml" || extension == ".yml")
}

// ParseCapabilities reads a file of capabilities/: one in each document, or a
// list of them. Beside an error, it returns those that it could read.
func ParseCapabilities(data []byte) ([]Capability, error) {
	documents, err := ParseDocuments(data)
	var all []Capability
	for _, d := range documents {
		list := respell(d.Value, "capabilities")
		if inner := list.Get("capabilities"); !inner.IsZero() {
			list = inner
		}
		for _, v := range list.Items() {
			v = respell(v, "id", "description", "tags")
			c := Capability{strings.TrimSpace(norm.NFKC.String(v.Get("id").Scalar())), strings.TrimSpace(v.Get("description").String()), names(v.Get("tags"))}
			if c.ID != "" {
				all = append(all, c)
			} else if err == nil {
				err = refuse(Invalid, "line %d: a capability needs an id, as in id: take-photo", d.Line)
			}
		}
	}
	return all, err
}

// ParseProfile reads a file of executors/.
func ParseProfile(data []byte) (Profile, error) {
	documents, err := ParseDocuments(data)
	switch {
	case err != nil:
		return Profile{}, err
	case len(documents) == 0:
		return Profile{}, refuse(Invalid, "line 1: the file is empty; give it an executor_id")
	case len(documents) > 1:
		return Profile{}, refuse(Invalid, "line %d: a second document starts here; give each executor a file", documents[1].Line)
	}
	id := strings.TrimSpace(respell(documents[0].Value, "executor_id").Get("executor_id").Scalar())
	if id == "" {
		return Profile{}, refuse(Invalid, "line %d: an executor needs an executor_id, as in executor_id: ana-phone", documents[0].Line)
	}
	return ReadProfile(id, documents[0].Value)
}

// ReadProfile reads what a file of executors/ says beside its id. With an error,
// it returns the part that it could read.
func ReadProfile(id string, v Value) (Profile, error) {
	v = respell(v, "display_name", "capabilities", "notifications", "preferences")
	p := Profile{ID: id, Name: strings.TrimSpace(v.Get("display_name").Scalar()), Capabilities: names(v.Get("capabilities"))}
	p.Notifications = notifications(v.Get("notifications"))
	preferences := respell(v.Get("preferences"), "min_priority", "quiet_hours")
	if given := preferences.Get("min_priority").String(); given != "" {
		least, err := ParsePriority(given)
		if err != nil {
			return p, fmt.Errorf("min_priority: %w", err)
		}
		p.MinPriority = least
	}
	quiet, err := quietHours(preferences.Get("quiet_hours"))
	if err != nil {
		return p, fmt.Errorf("quiet_hours: %w", err)
	}
	p.QuietHours = quiet
	return p, nil
}

func quietHours(v Value) (q QuietHours, err error) {
	if v, err = tidyTruth(respell(v, "enabled", "start", "end", "timezone"), "enabled"); err != nil {
		return q, err
	}
	if enabled, _ := v.Get("enabled").Truth(); !enabled {
		return q, nil
	}
	q.Zone = cmp.Or(v.Get("timezone").Scalar(), "UTC")
	if q.Start, err = ParseTimeOfDay(cmp.Or(v.Get("start").String(), "22:00")); err != nil {
		return q, err
	}
	q.End, err = ParseTimeOfDay(cmp.Or(v.Get("end").String(), "07:00"))
	return q, err
}

// names reads a list of ids, each bare or with details, or one string of them with commas.
func names(list Value) []string {
	if list.Shape() == TextShape {
		list = Texts(strings.Split(list.Scalar(), ",")...)
	}
	var all []string
	for _, need := range needs(list, strings.TrimSpace) {
		if need.Name != "" {
			all = append(all, need.Name)
		}
	}
	return all
}
