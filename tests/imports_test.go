package tests

import (
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"strings"
	"testing"
)

const module = "github.com/pgch/pgch/"

// floors is the house of docs/architecture.md. A package may import those on
// lower floors, and those in its own top-level folder. Any test may import tests/effort.
var floors = map[string]int{
	"sqlerr": 0,
	"sql":    1, "column": 1, "kv": 1, "budget": 1,
	"vexec": 2, "parts": 2, "catalog": 2, "formats": 2,
	"planner": 3, "table": 4, "mv": 5, "backup": 6, "cluster": 6, "engine": 7, "wire": 8, "web": 8, "cmd": 9, "tests": 10, "bench": 10,
}

func TestImportsPointDown(t *testing.T) {
	err := filepath.WalkDir("..", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != ".go" {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		from := strings.Split(filepath.ToSlash(path), "/")[1]
		if _, known := floors[from]; !known {
			t.Errorf("%s is on no floor", path)
		}
		for _, spec := range file.Imports {
			imported := strings.Trim(spec.Path.Value, `"`)
			own, isOwn := strings.CutPrefix(imported, module)
			if own == "tests/effort" && strings.HasSuffix(path, "_test.go") {
				continue
			}
			if to, _, _ := strings.Cut(own, "/"); isOwn && to != from && floors[to] >= floors[from] {
				t.Errorf("%s, on floor %d, imports %s, on floor %d", path, floors[from], own, floors[to])
			}
			if imported == "os" && from == "parts" && !strings.HasSuffix(path, "_test.go") {
				t.Errorf("%s imports os: parts must reach the disk through vfs.FS, so that tests can cut the power", path)
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}
