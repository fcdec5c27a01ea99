package discordsim

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"messrelay/internal/testing/sim"
)

const (
	slashCommand     = 1
	subcommandOption = 1
	stringOption     = 3
)

var commandName = regexp.MustCompile(`^[-_'\p{Ll}\p{Lo}\pN]{1,32}$`)

// command is a slash command or one of its options.
type command struct {
	ID            string            `json:"id,omitempty"`
	ApplicationID string            `json:"application_id,omitempty"`
	GuildID       string            `json:"guild_id,omitempty"`
	Type          int               `json:"type"`
	Name          string            `json:"name"`
	Description   string            `json:"description"`
	Options       []command         `json:"options,omitempty"`
	Names         map[string]string `json:"name_localizations,omitempty"`
	Permissions   *Permission       `json:"default_member_permissions,omitempty,string"`
	Contexts      []int             `json:"contexts,omitempty"`
	Installs      []int             `json:"integration_types,omitempty"`

	// openIn are the guilds that have overridden its Permissions.
	openIn []*Guild
}

func (s *Server) getCommands(r *request) (any, *refusal) {
	if r.PathValue("application_id") != s.bot.ID {
		return nil, errMissingAccess.because("the application is not the bot's")
	}
	commands := slices.Clone(s.commands[r.PathValue("guild_id")])
	if r.URL.Query().Get("with_localizations") != "true" {
		for i := range commands {
			commands[i].Names = nil
		}
	}
	return list(commands), nil
}

// createCommand adds one command, or replaces the one of its name.
func (s *Server) createCommand(r *request) (any, *refusal) {
	var c command
	_, err := s.getCommands(r)
	if err := cmp.Or(err, r.decode(&c)); err != nil {
		return nil, err
	}
	if err := checkCommands("command", []command{c}, 1); err != nil {
		return nil, err
	}
	return s.addCommand(c), nil
}

func (s *Server) addCommand(c command) command {
	c.ID, c.ApplicationID, c.Type = s.newID(), s.bot.ID, cmp.Or(c.Type, slashCommand)
	s.commands[""] = append(slices.DeleteFunc(s.commands[""], func(old command) bool { return old.Name == c.Name }), c)
	return c
}

// AddCommand gives the bot a command that another program has registered, with its
// names by locale.
func (s *Server) AddCommand(name string, names map[string]string) {
	defer s.write()()
	s.addCommand(command{Name: name, Description: name, Names: names})
}

// CommandNames returns the names by locale of each global command.
func (s *Server) CommandNames() map[string]map[string]string {
	defer s.read()()
	names := map[string]map[string]string{}
	for _, c := range s.commands[""] {
		names[c.Name] = c.Names
	}
	return names
}

func (s *Server) putCommands(r *request) (any, *refusal) {
	var commands []command
	_, err := s.getCommands(r)
	if err := cmp.Or(err, r.decode(&commands)); err != nil {
		return nil, err
	}
	if err := checkCommands("commands", commands, 100); err != nil {
		return nil, err
	}
	for i := range commands {
		c := &commands[i]
		c.ID, c.ApplicationID, c.GuildID, c.Type = s.newID(), s.bot.ID, r.PathValue("guild_id"), cmp.Or(c.Type, slashCommand)
	}
	s.commands[r.PathValue("guild_id")] = commands
	return list(commands), nil
}

func checkCommands(path string, commands []command, most int) *refusal {
	seen := map[string]bool{}
	for i, c := range commands {
		here := at(path, i)
		if !commandName.MatchString(c.Name) || seen[c.Name] {
			return invalid(here+".name", "%q must be unique, and 1 to 32 lower-case letters, digits or dashes", c.Name)
		}
		seen[c.Name] = true
		if slices.Max(append([]int{0}, c.Contexts...)) > 2 || slices.Max(append([]int{0}, c.Installs...)) > 1 {
			return invalid(here, "has an unknown context or integration type")
		}
		if err := cmp.Or(checkText(here+".description", c.Description, 1, 100), checkCommands(here+".options", c.Options, 25)); err != nil {
			return err
		}
	}
	return checkCount(path, len(commands), 0, most)
}

// Command implements sim.Chat. The bot must have registered the command. Words
// after its name pick a subcommand, or fill its first text option.
func (s *Server) Command(ctx context.Context, who sim.Person, channelID, typed string) error {
	name, rest, _ := strings.Cut(strings.TrimPrefix(typed, "/"), " ")
	_, err := s.interact(ctx, func() (*interaction, object, error) {
		c := mustFind("channel", s.channels, channelID)
		offered := slices.Concat(s.commands[c.GuildID], s.commands[""])
		i := slices.IndexFunc(offered, func(c command) bool { return c.Name == name })
		if i < 0 {
			return nil, nil, fmt.Errorf("the bot has registered no command /%s here", name)
		}
		if !offered[i].isShown(s.person(who), c) {
			return nil, nil, fmt.Errorf("/%s is hidden from %s here", name, who.Name)
		}
		data := offered[i].invoked(rest)
		data["id"] = offered[i].ID
		return &interaction{kind: commandInteraction, who: s.person(who), channel: c}, data, nil
	})
	return err
}

func (c command) isShown(to *user, in *channel) bool {
	const inGuilds, inDirect = 0, 1
	if in.Type == directChannel {
		return c.Contexts == nil || slices.Contains(c.Contexts, inDirect)
	}
	allowed := c.Permissions == nil || slices.Contains(c.openIn, in.guild) || in.guild.permissionsOf(to)&*c.Permissions == *c.Permissions
	return allowed && (c.Contexts == nil || slices.Contains(c.Contexts, inGuilds))
}

// OpenCommand lets all members use a command, as the guild's settings for integrations can.
func (g *Guild) OpenCommand(name string) {
	defer g.server.write()()
	all := g.server.commands[""]
	c := &all[slices.IndexFunc(all, func(c command) bool { return "/"+c.Name == name })]
	c.openIn = append(c.openIn, g)
}

// HasCommand reports whether the bot has registered a command, such as "/mess".
func (s *Server) HasCommand(name string) bool {
	defer s.read()()
	named := func(c command) bool { return "/"+c.Name == name }
	return slices.ContainsFunc(slices.Concat(s.commands[s.guildID], s.commands[""]), named)
}

func (c command) invoked(arguments string) object {
	data := object{"type": c.Type, "name": c.Name}
	word, rest, _ := strings.Cut(arguments, " ")
	for _, o := range slices.Backward(c.Options) {
		if o.Type == subcommandOption && o.Name == word {
			data["options"] = []object{o.invoked(rest)}
		} else if o.Type == stringOption && arguments != "" {
			data["options"] = []object{{"type": o.Type, "name": o.Name, "value": arguments}}
		}
	}
	return data
}
