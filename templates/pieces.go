package templates

import (
	"embed"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"sync"
	"text/template/parse"

	"github.com/agnivade/levenshtein"
)

// pieces holds parsed pieces by name.
type pieces map[string]*parse.Tree

//go:embed defaults/*.tmpl
var embedded embed.FS

var defaults = sync.OnceValue(func() *library {
	folder, err := fs.Sub(embedded, "defaults")
	if err != nil {
		panic(err)
	}
	all, err := readFolder(folder, "defaults", nil)
	if err != nil {
		panic(err)
	}
	return &library{pieces: all}
})

func (p pieces) names() []string { return slices.Sorted(maps.Keys(p)) }

// place is the file and line at which a piece starts.
func (p pieces) place(name string) string { return place(p[name], p[name].Root) }

func place(tree *parse.Tree, node parse.Node) string {
	withColumn, _ := tree.ErrorContext(node)
	return withColumn[:strings.LastIndex(withColumn, ":")]
}

// unknown is the error for a name that is not one of p.
func (p pieces) unknown(name string) error {
	distance := func(known string) int { return levenshtein.ComputeDistance(strings.ToLower(name), known) }
	nearest := slices.MinFunc(p.names(), func(a, b string) int { return distance(a) - distance(b) })
	return fmt.Errorf("there is no piece %q; the nearest is %q", name, nearest)
}

func (p pieces) blank(name string) error {
	return fmt.Errorf("%s: %q is blank, which chat platforms refuse; give it some text", p.place(name), name)
}

func makesFields(name string) bool {
	return strings.HasSuffix(name, ".fields") || strings.HasPrefix(name, "field.")
}

func needsText(name string) bool {
	optional := []string{"card.body", "card.byline", "card.footer", "card.hint", "note.footer", "post.footer", "passed_on_anyway"}
	return !makesFields(name) && !strings.HasPrefix(name, "text.") &&
		!strings.HasSuffix(name, ".placeholder") && !slices.Contains(optional, name)
}
