// Package console is the pages on which an admin looks after a tenant. They are part of the
// inbox's site, and work without their script.
//
// The console decides nothing: each page calls the operations that REST and the commands call.
// The routes are in console.go, the HTML in pages, and the forms for settings are editors.
package console

import (
	"cmp"
	"embed"
	"html/template"
	"strings"
	"time"

	"github.com/jonboulle/clockwork"

	"messrelay/channels"
	"messrelay/internal/inbox"
	"messrelay/mess"
	"messrelay/relay"
	"messrelay/relay/admin"
	"messrelay/relay/auth"
	"messrelay/relay/ops"
)

const root = "/console"

//go:embed pages
var embedded embed.FS

var pages = inbox.Parse(embedded, template.FuncMap{
	"seconds": func(n float64) admin.Seconds { return admin.Seconds(n) },
	"bytes":   relay.Size,
})

// section is an entry of the menu. Its Path follows root.
type section struct {
	Path, Title, About string
	// whileSuspended keeps it in a suspended tenant's menu.
	whileSuspended bool
	// routes are by method and a path that follows root.
	routes map[string]func(visit) error
}

func (s section) URL() string { return root + s.Path }

func sections() []section {
	return []section{
		{"", "Overview", "", true, routes{"GET ": visit.showOverview}},
		{"/channels", "Channels", "Where cards go", false, routes{"GET /channels": visit.showChannels}.
			editing("/channels/{item}", editChannel)},
		{"/people", "People", "Who answers, and their accounts", false, routes{"GET /people": visit.showPeople}.
			editing("/people/{item}", editPerson)},
		{"/routes", "Routing", "Who is asked for what, and approval", false, routes{"GET /routes": visit.showRouting, "GET /trial": visit.showTrial}.
			editing("/routes/{item}", editRoute).editing("/approval", editApproval)},
		{"/access", "Apps and tokens", "What may ask and answer", false, routes{
			"GET /access": visit.showAccess, "POST /access": visit.createToken, "POST /access/revoke": visit.revokeToken,
			"POST /access/mail-key": visit.resetMailKey,
		}},
		{"/deliveries", "Deliveries", "Cards that have not arrived", false, routes{"GET /deliveries": visit.showDeliveries, "POST /deliveries": visit.settle}},
		{"/figures", "Figures", "Requests by agent, and times by person", false, routes{"GET /figures": visit.showFigures}},
		{"/journal", "Journal", "Who changed what", false, routes{"GET /journal": visit.showJournal}},
		{"/mirror", "GitHub mirror", "Requests as files in a repository", false, routes{}.editing("/mirror", editMirror)},
		{"/settings", "Settings", "Time zone, reminders and access", false, routes{}.editing("/settings", editSettings)},
		{"/data", "Your data", "Quotas, export and deletion", true, routes{
			"GET /data": visit.showData, "POST /export": visit.export, "POST /delete": visit.deleteTenant,
		}},
	}
}

type routes map[string]func(visit) error

func (r routes) editing(path string, open editorFunc) routes {
	r["GET "+path], r["POST "+path] = open.show, open.submit
	return r
}

func pattern(route string) string { return strings.Replace(route, " ", " "+root, 1) }

// Patterns lists every route that Mount adds.
func Patterns() (all []string) {
	for _, s := range sections() {
		for _, route := range sorted(s.routes) {
			all = append(all, pattern(route))
		}
	}
	return all
}

// Options are all required.
type Options struct {
	As      func(auth.Principal) inbox.Exchange
	Drivers channels.Drivers
	// PublicURL and LocalURL are as the inbox's.
	PublicURL func() string
	LocalURL  string
	Clock     clockwork.Clock
}

// visit is an admin's request.
type visit struct {
	inbox.Visit
	opts    Options
	relay   inbox.Exchange
	section section
	// view is this request's own copy of the settings.
	view admin.SettingsView
}

var errNoAdmin = mess.Refuse(mess.Forbidden, "The console is for admins. Sign out, and sign in with an account that manages your chat; or, where the relay runs, use `mess-relay open --console`.")

// Mount adds the console to the inbox's site.
func Mount(site *inbox.Inbox, opts Options) {
	for _, s := range sections() {
		for route, handle := range s.routes {
			site.Handle(pattern(route), func(signedIn inbox.Visit) (err error) {
				caller := signedIn.Pass.Managing()
				v := visit{Visit: signedIn, opts: opts, relay: opts.As(caller), section: s}
				// Asking first has a refusal journalled.
				switch v.view, err = ops.Settings.Call(v.Context(), v.relay, struct{}{}); {
				case !caller.Can(auth.Administer):
					return errNoAdmin
				case err != nil:
					return err
				}
				if err := handle(v); err != nil {
					status, message := v.Explain(err)
					return v.renderAs("That did not work", status, "refusal", message)
				}
				return nil
			})
		}
	}
}

// frame is what every page has around its own Page.
type frame struct {
	Title, Tenant, Who, Token, Notice, ReadOnly string
	Sections                                    []section
	// Section is the address of the one that the page is in. Back is nil on the first page.
	Section string
	Back    *section
	Page    any
	zone    *time.Location
}

// Local is a time in the tenant's zone.
func (f frame) Local(t time.Time) time.Time { return t.In(f.zone) }

func (v visit) render(status int, name string, page any) error {
	return v.renderAs(v.section.Title, status, name, page)
}

func (v visit) renderAs(title string, status int, name string, page any) error {
	f := frame{
		Title: title, Tenant: cmp.Or(v.view.Title, string(v.Pass.Tenant)), Who: v.Pass.Actor.String(), Token: v.FormToken, Notice: v.Notice(),
		ReadOnly: v.view.ReadOnly, Section: v.section.URL(), Page: page, zone: v.relay.Zone(),
	}
	for _, s := range sections() {
		if s.whileSuspended || v.view.Suspension.String() == "" {
			f.Sections = append(f.Sections, s)
		}
	}
	switch {
	case title != v.section.Title:
		f.Back = &v.section
	case v.section.Path != "":
		f.Back = &section{Title: "Console"}
	}
	v.Render(status, pages, name, f)
	return nil
}

// done ends an action that worked, at a path that follows root.
func (v visit) done(path, notice string) error {
	v.Redirect(root+path, notice)
	return nil
}

// refused returns a form with what was typed into it, and why that did not work.
func (v visit) refused(f form, err error) (int, form) {
	status, message := v.Explain(err)
	f.Problems = []string{message}
	return status, f.filled(v.Form)
}

func (v visit) typed(key string) string { return strings.TrimSpace(v.FormValue(key)) }

// driver is zero for a connection that the tenant may not use.
func (v visit) driver(connection string) channels.Driver {
	return v.opts.Drivers.Named(string(v.view.Connections[connection]))
}

// address is where others reach the relay.
func (v visit) address() string { return cmp.Or(v.opts.PublicURL(), v.opts.LocalURL) }

func (v visit) mcpAddress() string { return v.address() + "/mcp" }
