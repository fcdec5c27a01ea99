package templates

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"text/template"
	"text/template/parse"
	"unicode"
	"unicode/utf8"
)

const extension = ".tmpl"

func readOverrides(dirs []string) (pieces, error) {
	known := defaults().pieces
	overrides := pieces{}
	for _, dir := range dirs {
		found, err := readFolder(os.DirFS(dir), dir, known)
		if err != nil {
			return nil, err
		}
		maps.Copy(overrides, found)
	}
	for _, name := range overrides.names() {
		if err := guard(overrides[name], known); err != nil {
			return nil, err
		}
	}
	return overrides, nil
}

// readFolder returns a folder's pieces. Their names must be known, unless that is nil.
func readFolder(folder fs.FS, dir string, known pieces) (pieces, error) {
	entries, err := fs.ReadDir(folder, ".")
	if err != nil {
		return nil, fmt.Errorf("cannot read the template folder %q: %w", dir, cause(err))
	}
	all := pieces{}
	for _, entry := range entries {
		name := entry.Name()
		if !holdsPieces(entry, known) {
			continue
		}
		path := filepath.Join(dir, name)
		text, err := fs.ReadFile(folder, name)
		if err != nil {
			return nil, fmt.Errorf("cannot read %s: %w", path, cause(err))
		}
		found, err := parseFile(path, string(text), known)
		if err != nil {
			return nil, err
		}
		for _, piece := range found.names() {
			if known != nil && known[piece] == nil {
				return nil, fmt.Errorf("%s: %w", found.place(piece), known.unknown(piece))
			}
			if all[piece] != nil {
				return nil, fmt.Errorf("%s: %q is also defined at %s; keep one", found.place(piece), piece, all.place(piece))
			}
			all[piece] = found[piece]
		}
	}
	return all, nil
}

func holdsPieces(entry fs.DirEntry, known pieces) bool {
	name := entry.Name()
	// Editors and macOS leave hidden files beside the real ones.
	return !entry.IsDir() && !strings.HasPrefix(name, ".") && (strings.HasSuffix(name, extension) || known[name] != nil)
}

// Fingerprint changes whenever Load would read something else from a folder.
func Fingerprint(dir string) string {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err.Error()
	}
	hash := sha256.New()
	for _, entry := range entries {
		if holdsPieces(entry, defaults().pieces) {
			text, err := os.ReadFile(filepath.Join(dir, entry.Name()))
			_, _ = fmt.Fprintf(hash, "%q%q%v", entry.Name(), text, err)
		}
	}
	return hex.EncodeToString(hash.Sum(nil))
}

// cause drops an error's path, which is relative to the folder and so would mislead.
func cause(err error) error {
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		return pathError.Err
	}
	return err
}

// parseFile returns a file's define blocks, and what stands outside them as the
// piece that the file is named after.
func parseFile(path, text string, known pieces) (pieces, error) {
	if !utf8.ValidString(text) {
		return nil, fmt.Errorf("%s is not UTF-8 text; save it as UTF-8", path)
	}
	text = strings.ReplaceAll(strings.TrimPrefix(text, "\uFEFF"), "\r\n", "\n")
	file, err := template.New(path).Funcs(new(renderer).funcs()).Parse(text)
	if err != nil {
		return nil, err
	}
	found := pieces{}
	for _, t := range file.Templates() {
		if t != file {
			found[t.Name()] = trimmed(t.Tree)
		}
	}
	own := strings.TrimSuffix(filepath.Base(path), extension)
	if !parse.IsEmptyTree(file.Root) || len(found) == 0 && known[own] != nil {
		if found[own] != nil {
			return nil, fmt.Errorf("%s: %q is also defined by the text outside this block; keep one", found.place(own), own)
		}
		found[own] = trimmed(file.Tree)
	}
	return found, nil
}

// trimmed drops the space around a piece, so that one can stand inside a line.
func trimmed(tree *parse.Tree) *parse.Tree {
	nodes := tree.Root.Nodes
	if len(nodes) == 0 {
		return tree
	}
	if first, ok := nodes[0].(*parse.TextNode); ok {
		first.Text = bytes.TrimLeftFunc(first.Text, unicode.IsSpace)
	}
	if last, ok := nodes[len(nodes)-1].(*parse.TextNode); ok {
		last.Text = bytes.TrimRightFunc(last.Text, unicode.IsSpace)
	}
	return tree
}

// guard checks that the pieces that tree calls exist. It also starts the piece and each
// loop's body with an empty write, so that the renderer can count them and stop a runaway.
func guard(tree *parse.Tree, known pieces) error {
	countSteps(tree.Root)
	lists := []*parse.ListNode{tree.Root}
	for i := 0; i < len(lists); i++ {
		if lists[i] == nil {
			continue
		}
		for _, node := range lists[i].Nodes {
			switch node := node.(type) {
			case *parse.IfNode:
				lists = append(lists, node.List, node.ElseList)
			case *parse.WithNode:
				lists = append(lists, node.List, node.ElseList)
			case *parse.RangeNode:
				countSteps(node.List)
				lists = append(lists, node.List, node.ElseList)
			case *parse.TemplateNode:
				if known[node.Name] == nil {
					return fmt.Errorf("%s: %w", place(tree, node), known.unknown(node.Name))
				}
			}
		}
	}
	return nil
}

func countSteps(list *parse.ListNode) {
	list.Nodes = slices.Insert(list.Nodes, 0, parse.Node(&parse.TextNode{NodeType: parse.NodeText, Pos: list.Pos}))
}
