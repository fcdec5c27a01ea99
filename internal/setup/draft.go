package setup

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"messrelay/channels"
	"messrelay/config"
	"messrelay/internal/daemon"
	"messrelay/internal/drivers"
	"messrelay/internal/plaintext"
	"messrelay/internal/secret"
	"messrelay/mess"
)

// draft is the config as it will be. Nothing is written until save.
type draft struct {
	env    config.Env
	before config.Config
	tenant string
	doc    *document
	// replacesVariables is set if the tenant has so far been described by variables.
	replacesVariables bool
	// tokens holds the token files to write, by path.
	tokens map[string]secret.Text
	// channels names those that were set up.
	channels []string
}

func newDraft(env config.Env, tenant string) (*draft, error) {
	before, _, err := load(env)
	if err != nil {
		return nil, fmt.Errorf("the config has mistakes; mend them, or move the file away, and run init again:\n%w", err)
	}
	names := slices.Sorted(maps.Keys(before.Tenants))
	switch {
	case tenant != "":
	case slices.Contains(names, config.DefaultTenant):
		tenant = config.DefaultTenant
	case len(names) == 1:
		tenant = names[0]
	default:
		return nil, fmt.Errorf("the config has several tenants: set --tenant to one of %s, or to a new name", strings.Join(names, ", "))
	}
	data, err := os.ReadFile(before.File)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	doc, err := parseDocument(data)
	if err != nil {
		return nil, fmt.Errorf("%s cannot be edited (%w): move it away, or change it by hand", before.File, err)
	}
	d := &draft{env: env, before: before, tenant: tenant, doc: doc, tokens: map[string]secret.Text{}}
	d.replacesVariables = tenant == config.DefaultTenant && !doc.has("tenants", tenant)
	if dir := d.current().Capabilities; dir != "" && d.replacesVariables {
		d.doc.at("tenants", tenant).set("capabilities", dir)
	}
	return d, nil
}

// load reads the config. If that fails it tries without the services' variables, as a
// token may be set without its channel, just for init. It returns the variables that it used.
func load(env config.Env) (config.Config, config.Env, error) {
	c, err := config.Load(drivers.All, env)
	if err == nil {
		return c, env, nil
	}
	without := env.With("MESS_GITHUB_ONLY", "")
	for _, s := range Services() {
		for _, name := range s.variables() {
			without = without.With(name, "")
		}
	}
	c, err = config.Load(drivers.All, without)
	return c, without, err
}

func (d *draft) current() config.Tenant { return d.before.Tenants[d.tenant] }

// channelOn returns the name of the tenant's channel with an ID, or else of the
// one that an earlier init made on that platform.
func (d *draft) channelOn(platform config.Platform, id string) (name string, found bool) {
	for name, c := range d.current().Channels {
		if id != "" && c.ID == id {
			return name, true
		}
	}
	c, found := d.current().Channels[string(platform)]
	return string(platform), found && c.ID != "" && d.before.Connections[c.Connection].Type == platform
}

// chat is a checked bot, and where it posts.
type chat struct {
	connection config.Connection
	channel    string
	// person, if somebody paired the chat, becomes an executor, and answers prompts if nobody does.
	person channels.Person
	// ping is nil to leave the mentions as they are.
	ping     []string
	pingFrom mess.Priority
}

func (d *draft) addChat(c chat) {
	name, existing := d.channelOn(c.connection.Type, c.channel)
	inUse := d.current().Channels[name].Connection
	if !existing {
		inUse, name = "", freeName(name, d.routesKnow)
	}
	connection := d.addConnection(c.connection, inUse)
	entry := d.doc.at("tenants", d.tenant, "channels", name)
	entry.set("connection", connection)
	entry.set("id", c.channel)
	if len(c.ping) == 0 && c.ping != nil {
		entry.remove("mention")
	}
	for _, priority := range []mess.Priority{mess.Background, mess.Normal, mess.Elevated, mess.Urgent} {
		switch {
		case len(c.ping) == 0:
		case priority.Rank() < c.pingFrom.Rank():
			entry.child("mention").remove(string(priority))
		default:
			entry.child("mention").setList(string(priority), c.ping)
		}
	}
	d.channels = append(d.channels, name)
	if c.person.ID == "" {
		return
	}
	if id := d.addPerson(c.connection.Type, connection, c.person); len(d.current().Prompts.AnsweredBy) == 0 {
		d.addAnswerer(id)
	}
}

// routesKnow reports whether a channel or an executor has the name.
func (d *draft) routesKnow(name string) bool {
	return d.doc.has("tenants", d.tenant, "channels", name) || d.doc.has("tenants", d.tenant, "executors", name)
}

var notInName = regexp.MustCompile(`[^a-z0-9]+`)

// addPerson returns the executor who has the user's account, and makes one if need be. That
// is the owner where it can be, so that they are one person in chat, the inbox and the commands.
// An executor of the account's name may be somebody else, so they are never given it.
func (d *draft) addPerson(platform config.Platform, connection string, who channels.Person) (id string) {
	for id, e := range d.current().Executors {
		if e.Accounts[platform].User == who.ID {
			return id
		}
	}
	id = daemon.OwnerName()
	_, isChannel := d.current().Channels[id]
	if !config.IsName(id) || isChannel || d.doc.has("tenants", d.tenant, "executors", id, string(platform)) {
		const longestKey = 32
		key := strings.Trim(notInName.ReplaceAllString(strings.ToLower(who.Name), "-"), "-")
		id = freeName(cmp.Or(key[:min(len(key), longestKey)], "person"), d.routesKnow)
	}
	entry := d.doc.at("tenants", d.tenant, "executors", id)
	if entry.index("name") < 0 {
		// A name is its owner's to choose, and ${NAME} in the file would show them a variable.
		entry.set("name", strings.ReplaceAll(plaintext.Line(who.Name), "$", ""))
	}
	account := entry.child(string(platform))
	account.set("connection", connection)
	account.set("user", who.ID)
	return id
}

// addConnection gives the connection in use new tokens, unless another tenant has it too.
func (d *draft) addConnection(c config.Connection, inUse string) (name string) {
	for _, name := range slices.Sorted(maps.Keys(d.before.Connections)) {
		if d.before.Connections[name].Equal(c) && d.doc.has("connections", name) {
			if c.APIURL != "" && !d.doc.has("connections", name, "api_url") {
				d.doc.at("connections", name).set("api_url", c.APIURL)
			}
			return name
		}
	}
	if name = inUse; name == "" || d.servesAnotherTenant(name) {
		name = freeName(string(c.Type), func(name string) bool { return d.doc.has("connections", name) })
		d.spellOutConnections()
	}
	entry := d.doc.at("connections", name)
	entry.set("type", string(c.Type))
	for _, spec := range tokensOf(drivers.All.Named(string(c.Type))) {
		key := spec.Key()
		if c.Secrets[key].IsZero() {
			continue
		}
		others := []string{key}
		for _, alias := range spec.Keys[1:] {
			others = append(others, alias, alias+"_file")
		}
		// The key token gives the file NAME.token, and app_token NAME.app.token.
		file := strings.TrimRight(strings.TrimSuffix(name+"."+key, "token"), "._")
		entry.setInstead(key+"_file", d.tokenFile(file, c.Secrets[key]), others...)
	}
	if c.APIURL != "" {
		entry.set("api_url", c.APIURL)
	}
	return name
}

func (d *draft) servesAnotherTenant(connection string) bool {
	for name, tenant := range d.before.Tenants {
		if name != d.tenant && slices.Contains(tenant.ConnectionNames(), connection) {
			return true
		}
	}
	return false
}

// spellOutConnections names the connection of each channel that could leave it
// out while there was only one.
func (d *draft) spellOutConnections() {
	for tenant, t := range d.before.Tenants {
		for name, c := range t.Channels {
			if path := []string{"tenants", tenant, "channels", name}; !c.IsWebhook() && d.doc.has(path...) && !d.doc.has(append(path, "connection")...) {
				d.doc.at(path...).set("connection", c.Connection)
			}
		}
	}
}

func (d *draft) addGitHub(g config.GitHub) {
	old, inFile := d.current().GitHub, d.doc.has("tenants", d.tenant, "github", "repo")
	entry := d.doc.at("tenants", d.tenant, "github")
	if !inFile || old.Repo != g.Repo {
		entry.set("repo", g.Repo)
	}
	if !inFile || !old.Token.Equal(g.Token) {
		entry.setInstead("token_file", d.tokenFile(d.tenant+".github", g.Token), "token")
	}
	if g.APIURL != "" {
		entry.set("api_url", g.APIURL)
	}
	if g.AllowPublic && (!inFile || !old.AllowPublic) {
		entry.set("allow_public", "yes")
	}
	if inFile {
		return
	}
	if d.variable("MESS_GITHUB_ONLY") == "true" {
		entry.set("only", "yes")
	}
	if d.variable("MESS_SYNC_ENABLED") == "false" {
		entry.set("poll", "off")
	} else if every := d.variable("MESS_SYNC_INTERVAL"); every != "" {
		entry.set("poll", every)
	}
}

func (d *draft) variable(name string) string { return config.Normalize(drivers.All, name, d.env(name)) }

func freeName(wanted string, taken func(string) bool) string {
	name := wanted
	for n := 2; taken(name); n++ {
		name = fmt.Sprintf("%s-%d", wanted, n)
	}
	return name
}
