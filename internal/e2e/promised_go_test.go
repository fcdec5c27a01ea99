package e2e

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
)

// promisedGoNames lists what other modules can import, with the types that the source spells out.
func promisedGoNames(w *world) (all []string) {
	w.must(fs.WalkDir(os.DirFS(moduleRoot), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if base := entry.Name(); entry.IsDir() && name != "." && (base[0] == '.' || slices.Contains([]string{"internal", "testdata"}, base)) {
			return fs.SkipDir
		}
		if !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go") {
			return nil
		}
		file, err := parser.ParseFile(token.NewFileSet(), filepath.Join(moduleRoot, name), nil, parser.SkipObjectResolution)
		if err != nil || file.Name.Name == "main" {
			return err
		}
		for _, exported := range exportsOf(file) {
			all = append(all, path.Dir(name)+"."+exported)
		}
		return nil
	}))
	return all
}

func exportsOf(file *ast.File) (all []string) {
	ast.FileExports(file)
	ast.Inspect(file, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.FuncDecl:
			name := node.Name.Name
			if node.Recv != nil {
				name = strings.TrimPrefix(types.ExprString(node.Recv.List[0].Type), "*") + "." + name
			}
			if ast.IsExported(name) {
				all = append(all, name+" "+spell(node.Type))
			}
		case *ast.ValueSpec:
			for _, name := range node.Names {
				all = append(all, name.Name)
			}
		case *ast.TypeSpec:
			all = append(all, membersOf(node)...)
		default:
			return true
		}
		return false
	})
	return all
}

func membersOf(spec *ast.TypeSpec) []string {
	var members *ast.FieldList
	switch t := spec.Type.(type) {
	case *ast.StructType:
		members = t.Fields
	case *ast.InterfaceType:
		members = t.Methods
	default:
		return []string{spec.Name.Name + " " + spell(t)}
	}
	all := []string{spec.Name.Name}
	for _, member := range members.List {
		if len(member.Names) == 0 {
			all = append(all, spec.Name.Name+" embeds "+spell(member.Type))
		}
		for _, name := range member.Names {
			all = append(all, spec.Name.Name+"."+name.Name+" "+spell(member.Type))
		}
	}
	return all
}

// spell writes a type without the names of parameters, which may change.
func spell(t ast.Expr) string {
	ast.Inspect(t, func(node ast.Node) bool {
		if f, ok := node.(*ast.FuncType); ok {
			unname(f.Params)
			unname(f.Results)
		}
		return true
	})
	return types.ExprString(t)
}

func unname(parameters *ast.FieldList) {
	if parameters == nil {
		return
	}
	var unnamed []*ast.Field
	for _, p := range parameters.List {
		unnamed = append(unnamed, slices.Repeat([]*ast.Field{{Type: p.Type}}, max(1, len(p.Names)))...)
	}
	parameters.List = unnamed
}

// structField is a field as the source spells it.
type structField struct {
	name, jsonKey string
	// element is its type, or for a slice that of its elements.
	element string
}

// structsIn returns the fields of a package's named structs, those of structs within them included.
func (w *world) structsIn(dir string) map[string][]structField {
	structs := map[string][]structField{}
	for _, source := range w.sources(dir + "/*.go") {
		file, err := parser.ParseFile(token.NewFileSet(), source, nil, parser.SkipObjectResolution)
		w.must(err)
		for node := range ast.Preorder(file) {
			if spec, ok := node.(*ast.TypeSpec); ok {
				structs[spec.Name.Name] = fieldsOf(spec)
			}
		}
	}
	return structs
}

func fieldsOf(spec *ast.TypeSpec) (all []structField) {
	for node := range ast.Preorder(spec) {
		f, ok := node.(*ast.Field)
		if !ok {
			continue
		}
		var key string
		if f.Tag != nil {
			key, _, _ = strings.Cut(reflect.StructTag(strings.Trim(f.Tag.Value, "`")).Get("json"), ",")
		}
		for _, name := range f.Names {
			all = append(all, structField{name.Name, key, strings.TrimPrefix(types.ExprString(f.Type), "[]")})
		}
	}
	return all
}
