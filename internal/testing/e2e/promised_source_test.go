package e2e

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"reflect"
	"strings"
)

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
