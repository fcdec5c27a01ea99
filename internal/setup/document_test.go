package setup

import "testing"

func TestAnEditKeepsTheRestOfTheFile(t *testing.T) {
	const set = "connections:\n  bot:\n    token_file: new\n"
	for name, c := range map[string]struct{ before, after string }{
		"empty":          {"", set},
		"comments alone": {"# one\n\n# two\n", "# one\n# two\n" + set},
		"blank document": {"---\n---\nlisten: 80\n", "listen: 80\n" + set},
		"key without a value": {
			"connections:\nlisten: 80\n",
			set + "listen: 80\n",
		},
		"another spelling": {
			"Connections:\n  Bot:\n    # secret\n    Token: old # rotate\n",
			"Connections:\n  Bot:\n    # secret\n    token_file: new # rotate\n",
		},
		"spaces in a key": {
			"connections:\n  bot:\n    token file: old\n",
			"connections:\n  bot:\n    token file: new\n",
		},
		"a DOS end of file": {"listen: 80\n\x1A", "listen: 80\n" + set},
		"braces and variables": {
			"connections: {bot: {token: ${OLD}, api_url: \"${URL}/api\"}}\n",
			"connections: {bot: {token_file: new, api_url: \"${URL}/api\"}}\n",
		},
		"shared by an alias": {
			"connections:\n  first: &both {type: slack}\n  bot: *both\n",
			"connections:\n  first: &both {type: slack}\n  bot:\n    <<: *both\n    token_file: new\n",
		},
		"block scalar": {
			"public_url: |\n  a\n\n  b\n",
			"public_url: |\n  a\n\n  b\n" + set,
		},
		"blank lines": {
			"listen: 80\n\n# bots\nconnections:\n  first:\n    type: slack\n\n  bot:\n    token: old\n",
			"listen: 80\n\n# bots\nconnections:\n  first:\n    type: slack\n\n  bot:\n    token_file: new\n",
		},
	} {
		t.Run(name, func(t *testing.T) {
			doc, err := parseDocument([]byte(c.before))
			if err != nil {
				t.Fatal(err)
			}
			doc.at("connections", "bot").setInstead("token_file", "new", "token")
			if after, err := doc.bytes(); err != nil || string(after) != c.after {
				t.Errorf("got %v and\n%s\nwant\n%s", err, after, c.after)
			}
		})
	}
}
