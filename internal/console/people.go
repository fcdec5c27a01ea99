package console

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"messrelay/config"
	"messrelay/internal/plaintext"
	"messrelay/relay/admin"
	"messrelay/relay/ops"
)

type peoplePage struct {
	// Unadded are accounts that are proved and nobody's yet. Others are defined outside the settings.
	People, Unadded, Others []item
	SignIn                  string
}

func (v visit) showPeople() error {
	known, err := ops.Executors.Call(v.Context(), v.relay, struct{}{})
	if err != nil {
		return err
	}
	page, taken := peoplePage{}, map[config.Account]bool{}
	if v.view.Home.Connection != "" {
		page.SignIn = v.address() + "/?tenant=" + string(v.Pass.Tenant)
	}
	for _, id := range sorted(v.view.Settings.Executors) {
		person := v.view.Settings.Executors[id]
		var about []string
		for _, platform := range sorted(person.Accounts) {
			taken[person.Accounts[platform]] = true
			about = append(about, v.account(person.Accounts[platform]))
		}
		if n := len(person.Webhooks); n > 0 {
			about = append(about, plaintext.Count(n, "webhook"))
		}
		about = append(about, strings.Join(person.Capabilities, ", "), takes(person.MinPriority, person.QuietHours))
		page.People = append(page.People, item{URL: root + "/people/" + id, Title: cmp.Or(person.Name, id), About: cmp.Or(joined(about...), "Answers in the inbox")})
	}
	for _, p := range v.view.Proofs {
		if a := (config.Account{Connection: p.Connection, User: p.ID}); p.Kind == config.AccountProof && !taken[a] {
			suggested := url.Values{"name": {plaintext.Line(p.Name)}, v.driver(a.Connection).Name: {accountValue(a)}}
			if first, _, _ := strings.Cut(plaintext.Fold(p.Name), " "); config.IsName(first) {
				suggested.Set("_name", first)
			}
			page.Unadded = append(page.Unadded, item{URL: root + "/people/" + newItem + "?" + suggested.Encode(), Title: "Add " + cmp.Or(p.Name, p.ID), About: v.account(a)})
		}
	}
	for _, e := range known.Executors {
		if _, listed := v.view.Settings.Executors[e.ID]; !listed {
			page.Others = append(page.Others, item{Title: e.Name, About: joined(e.ID, strings.Join(e.Capabilities, ", "))})
		}
	}
	return v.render(http.StatusOK, "people", page)
}

func (v visit) account(a config.Account) string {
	return v.driver(a.Connection).Title + " account " + v.proofName(a.Connection, config.AccountProof, a.User)
}

func accountValue(a config.Account) string { return a.Connection + " " + a.User }

func editPerson(v visit, view *admin.SettingsView, id string) (editor, error) {
	s, adding := &view.Settings, id == newItem
	person, exists := s.Executors[id]
	if !exists && !adding {
		return editor{}, errNoItem
	}
	e := editor{Title: "Add a person", path: func() string { return "executors." + id + "." }}
	fields := []field{one(&person.Name, field{Key: "name", Label: "Name"})}
	if adding {
		fields = append(fields, nameField(&id, "Short name", "ana"))
	} else {
		e.Title, e.Intro = cmp.Or(person.Name, id), "Routes call them "+id+"."
		e.Removal, e.remove = "Remove this person", func() { delete(s.Executors, id) }
	}
	fields = append(fields, v.accountFields(&person)...)
	e.Form = formOf(append(fields, many(&person.Capabilities, field{
		Key: "capabilities", Label: "Can do", Example: "camera, ladder", Hint: "A request that requires something goes only to people who have it.",
	}))...)
	e.Form.Groups = append(e.Form.Groups, v.availability(&person.MinPriority, &person.QuietHours), webhooks(&person))
	e.save = func() (err error) {
		if adding {
			err = checkName(*s, id)
		}
		s.Executors[id] = person
		return err
	}
	return e, nil
}

// accountFields has a menu for each chat in which the tenant has proved an account.
func (v visit) accountFields(person *config.ExecutorSettings) (fields []field) {
	for _, driver := range v.opts.Drivers.Chats() {
		platform := config.Platform(driver.Name)
		f := field{Key: driver.Name, Label: driver.Title + " account", Kind: oneOf, Options: []option{{"", "None"}}, Hint: "An account is listed once its owner has signed in with it."}
		if a, has := person.Accounts[platform]; has {
			f.Values = []string{accountValue(a)}
		}
		for _, p := range v.view.Proofs {
			if p.Kind == config.AccountProof && v.driver(p.Connection).Name == driver.Name {
				f.Options = append(f.Options, option{accountValue(config.Account{Connection: p.Connection, User: p.ID}), cmp.Or(p.Name, p.ID)})
			}
		}
		f.set = func(f field) {
			delete(person.Accounts, platform)
			if connection, user, chosen := strings.Cut(f.Value(), " "); chosen {
				person.Accounts = with(person.Accounts, platform, config.Account{Connection: connection, User: user})
			}
		}
		if len(f.Choices()) > 1 {
			fields = append(fields, f)
		}
	}
	return fields
}

func webhooks(person *config.ExecutorSettings) group {
	g := group{Heading: "Webhooks", Folded: true, Hint: "They are told along with the person's account."}
	keep := field{Key: "_keep", Label: "Keep", Kind: someOf, set: func(f field) {
		person.Webhooks = slices.DeleteFunc(person.Webhooks, func(w config.WebhookSettings) bool { return !f.Has(w.URL) })
	}}
	for _, w := range person.Webhooks {
		name := strings.TrimSuffix(w.URL[strings.LastIndex(w.URL, " ")+1:], "]") // A mask ends in the webhook's name.
		keep.Values, keep.Options = append(keep.Values, w.URL), append(keep.Options, option{w.URL, name})
	}
	if keep.Options != nil {
		g.Fields = append(g.Fields, keep)
	}
	g.Fields = append(g.Fields, field{Key: "webhooks", Label: "Add an address", Kind: password, set: func(f field) {
		if f.Value() != "" {
			person.Webhooks = append(person.Webhooks, config.WebhookSettings{URL: f.Value()})
		}
	}})
	return g
}
