package mess

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Terms say who decides a request. They are fixed when it is made, and kept beside its
// items, so that erasing or editing its words cannot change them.
//
// A request without Terms was stored before details, fields, to and approvals had a
// meaning. In such a request they are custom fields.
type Terms struct {
	// People are the IDs of the executors in to. If there are any, only they may act.
	People []string `json:"people,omitempty"`
	// Channels are the channels in to.
	Channels []string `json:"channels,omitempty"`
	// Approvals is how many different people must approve, or zero.
	Approvals int `json:"approvals,omitempty"`
}

// termFields are the fields that are read only in a request with Terms.
var termFields = []string{"details", "fields", "to", "approvals"}

// MaxApprovals is the most that a request can need.
const MaxApprovals = 25

// Addressed reports whether the request says where it goes, in place of the routes.
func (t Terms) Addressed() bool { return len(t.People)+len(t.Channels) > 0 }

// Permits reports whether to leaves someone free to claim or decide.
func (t Terms) Permits(who Actor) bool {
	return len(t.People) == 0 || slices.Contains(t.People, who.ID)
}

// Directory is whom a request can be sent to.
type Directory struct {
	People   []Actor
	Channels []Audience
}

// Audience is a channel, and who can answer in it beside the Directory's People.
type Audience struct {
	Channel string
	Guests  []string
	// Open is set if their number is not known.
	Open bool
}

func (d Directory) channelNames() (names []string) {
	for _, a := range d.Channels {
		names = append(names, a.Channel)
	}
	return names
}

// WithTerms gives a new thread the Terms that its request asks for, or refuses a
// request that nobody could ever finish.
func (t Thread) WithTerms(d Directory) (Thread, error) {
	i := slices.IndexFunc(t.Messages, func(m Message) bool { return m.Has(RequestKind) })
	if i < 0 {
		return t, nil
	}
	first := t.Messages[i]
	body, _ := first.Find(RequestKind)
	body, err := tidyTerms(body, first.Received) // One from a thread file has not been checked yet.
	if err != nil {
		return t, err
	}
	terms := Terms{Approvals: int(body.Get("approvals").whole())}
	for _, name := range body.Get("to").Strings() {
		if terms, err = d.addTo(terms, name); err != nil {
			return t, err
		}
	}
	if err := d.checkApprovers(terms, t.Requestor); err != nil {
		return t, err
	}
	first.Terms = &terms
	t.Messages = slices.Clone(t.Messages)
	t.Messages[i] = first.parsed()
	return t, nil
}

// addTo takes a name for a person's ID, else a channel, else what a person is called.
// A leading @ or # says which is meant.
func (d Directory) addTo(terms Terms, given string) (Terms, error) {
	name, people, channels := strings.TrimLeft(given, "@#"), d.People, d.channelNames()
	if strings.HasPrefix(given, "#") {
		people = nil
	} else if strings.HasPrefix(given, "@") {
		channels = nil
	}
	byID := slices.IndexFunc(people, func(p Actor) bool { return SameName(p.ID, name) })
	channel := slices.IndexFunc(channels, func(c string) bool { return SameName(c, name) })
	called := slices.DeleteFunc(slices.Clone(people), func(p Actor) bool { return !SameName(p.String(), name) })
	switch {
	case byID >= 0:
		terms.People = appendNew(terms.People, people[byID].ID)
	case channel >= 0:
		terms.Channels = appendNew(terms.Channels, channels[channel])
	case len(called) == 1:
		terms.People = appendNew(terms.People, called[0].ID)
	case len(called) > 1:
		return terms, refuse(Ambiguous, "to: several people are called %.80q; give one of %s", given, joinNames(ids(called)))
	default:
		return terms, refuse(Invalid, "to: nobody is called %.80q; the people are: %s; the channels are: %s", given, orNone(ids(d.People)), orNone(d.channelNames()))
	}
	return terms, nil
}

func (d Directory) checkApprovers(terms Terms, requestor string) error {
	people := terms.People
	if len(people) == 0 {
		asked := slices.DeleteFunc(slices.Clone(d.Channels), func(a Audience) bool {
			return len(terms.Channels) > 0 && !slices.Contains(terms.Channels, a.Channel)
		})
		// One approval can always come from whoever runs the relay.
		if terms.Approvals <= 1 || slices.ContainsFunc(asked, func(a Audience) bool { return a.Open }) {
			return nil
		}
		people = ids(d.People)
		for _, a := range asked {
			for _, guest := range a.Guests {
				people = appendNew(people, guest)
			}
		}
	}
	people = slices.DeleteFunc(slices.Clone(people), func(id string) bool { return id == requestor })
	if terms.Approvals > len(people) {
		return refuse(Invalid, "approvals: %d is more than the people who can approve (%s); ask for fewer, or ask more people", terms.Approvals, orNone(people))
	}
	return nil
}

func ids(people []Actor) (all []string) {
	for _, p := range people {
		all = append(all, p.ID)
	}
	return all
}

func orNone(names []string) string { return cmp.Or(joinNames(names), "none") }

func appendNew(list []string, entry string) []string {
	if slices.Contains(list, entry) {
		return list
	}
	return slices.Clip(append(list, entry))
}

// tidyTerms checks the termFields as far as that needs no Directory. now is in the sender's zone.
func tidyTerms(body Value, now time.Time) (Value, error) {
	body = body.WithText("details", body.Get("details").Prose("details"))

	var names []string
	for _, item := range body.Get("to").unwrappedList("to").Items() {
		if name, _ := item.named("id", "name", "executor", "channel"); name != "" {
			item = Text(name)
		}
		names = append(names, nameSeparators.Split(strings.Trim(item.String(), "[] \n"), -1)...)
	}
	body = withList(body, "to", slices.DeleteFunc(Texts(names...).Items(), Value.IsBlank))

	form, err := parseForm(body.Get("fields"), now)
	if err != nil {
		return body, err
	}
	body = withList(body, "fields", form.written())

	given := strings.TrimSpace(body.Get("approvals").Decoded().Unwrapped("approvals").String())
	count, err := strconv.Atoi(strings.TrimSuffix(cmp.Or(given, "0"), ".0"))
	if err != nil || count < 0 || count > MaxApprovals {
		return body, refuse(Invalid, "approvals is how many people must approve: a number from 1 to %d, not %.80q", MaxApprovals, given)
	}
	if count == 0 {
		return body.Without("approvals"), checkAlone(body, "fields", "options")
	}
	return body.With("approvals", Int(int64(count))), checkAlone(body, "approvals", "fields", "options", "confirm_before")
}

// checkAlone refuses a field beside others that ask for a different kind of answer.
func checkAlone(body Value, field string, others ...string) error {
	for _, other := range others {
		on, isFlag := body.Get(other).Flag()
		if !body.Get(field).IsBlank() && !body.Get(other).IsBlank() && (on || !isFlag) {
			return refuse(Invalid, "a request cannot have both %s and %s; leave one out, or make two requests", field, other)
		}
	}
	return nil
}

// allows says whether the terms let someone send an item.
func (t Terms) allows(item Item, from Actor, in Envelope) error {
	code := item.status()
	if code == Cancelled || code == Expired || code == Superseded || code == Pending || from == Exchange && code.Folder() == CanceledFolder {
		return nil // These only take the request away from people.
	}
	answers := slices.Contains([]Kind{ResponseKind, SuggestionKind, DeclineKind, ApprovalKind}, item.Kind) && from.ID != in.Requestor
	switch {
	case (code != "" || answers) && !t.Permits(from):
		return refuse(Forbidden, "%s is for %s; nobody else can claim or decide it", in.Ref, joinNames(t.People))
	case t.Approvals > 0 && code.Succeeded():
		return refuse(Unconfirmed, "%s is completed only by its approvals, of which it needs %d; approve it instead", in.Ref, t.Approvals)
	case t.Approvals > 0 && code != "" && code != Declined:
		return refuse(Invalid, "%s asks for approvals, so it cannot be marked %s; approve it or decline it", in.Ref, code)
	}
	return nil
}
