package architecture

import (
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"strings"
	"testing"
)

func TestPublicNamesMentionNoInternalType(t *testing.T) {
	compiled := list(t, "{{.Export}}", "-export", "./pkg/...")
	loader := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) {
		return os.Open(compiled[path])
	})
	for path := range compiled {
		pkg, err := loader.Import(path)
		if err != nil {
			t.Fatal(err)
		}
		for _, name := range pkg.Scope().Names() {
			if !token.IsExported(name) {
				continue
			}
			for _, shown := range shownBy(pkg.Scope().Lookup(name)) {
				if strings.Contains(shown.String(), module+"internal/") {
					t.Errorf("%s.%s mentions an internal type: %s", path, name, shown)
				}
			}
		}
	}
}

// shownBy returns the types that a user meets in a declaration. For a type,
// those include its exported methods and its exported or embedded fields.
func shownBy(object types.Object) []types.Type {
	declared := types.Unalias(object.Type())
	shown := []types.Type{declared}
	if _, isType := object.(*types.TypeName); !isType {
		return shown
	}
	for method := range types.NewMethodSet(types.NewPointer(declared)).Methods() {
		if method.Obj().Exported() {
			shown = append(shown, method.Type())
		}
	}
	structure, isStruct := declared.Underlying().(*types.Struct)
	if !isStruct {
		return append(shown, declared.Underlying())
	}
	for field := range structure.Fields() {
		if field.Exported() || field.Embedded() {
			shown = append(shown, field.Type())
		}
	}
	return shown
}
