package tests

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"log/slog"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/kv"
	"github.com/pgch/pgch/vexec/agg"
)

var writeFolder = flag.Bool("folder.write", false, "write the data folder of the present format, and its answers")

const folders = "testdata/folders"

// TestOldFoldersOpen starts on the data folder of each format that has been released.
func TestOldFoldersOpen(t *testing.T) {
	present := filepath.Join(folders, fmt.Sprint("format-", kv.FormatVersion))
	if *writeFolder {
		makeFolder(t, present)
	}
	archives, _ := filepath.Glob(filepath.Join(folders, "*.zip"))
	if !slices.Contains(archives, present+".zip") {
		t.Fatalf("%s.zip is missing: run with -folder.write", present)
	}
	for _, archive := range archives {
		conn, answers := openFolder(t, archive), strings.TrimSuffix(archive, ".zip")+".slt"
		for _, r := range readRecords(t, answers) {
			if err := r.check(r.run(t.Context(), conn.PgConn(), false), "none"); err != nil {
				t.Errorf("%s:%d: %s\n%v", answers, r.line, r.sql, err)
			}
		}
	}
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func readRecords(t *testing.T, file string) []record {
	return parseRecords(string(must(os.ReadFile(file))(t)))
}

func openFolder(t *testing.T, archive string) *pgx.Conn {
	files, dir := must(zip.OpenReader(archive))(t), t.TempDir()
	defer files.Close()
	if err := os.CopyFS(dir, files); err != nil {
		t.Fatal(err)
	}
	s := launch(t, "serve", "--data", dir)
	s.await()
	return s.connect()
}

// makeFolder runs recipe.slt up to its crash, keeps the folder, and records what it answers to the rest.
func makeFolder(t *testing.T, name string) {
	recipe := readRecords(t, filepath.Join(folders, "recipe.slt"))
	crash := slices.IndexFunc(recipe, func(r record) bool { return r.words[0] == "crash" })
	dir := t.TempDir()
	s := launch(t, "serve", "--data", dir)
	s.await()
	questions := storeEveryState(t, s.connect())
	s.stop(syscall.SIGKILL)
	s.start() // which gives Pebble an sstable as well as a log
	conn := s.connect()
	for _, r := range recipe[:crash] {
		execute(t, conn, r.sql)
	}
	s.stop(syscall.SIGKILL)

	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	if err := w.AddFS(os.DirFS(dir)); err != nil || w.Close() != nil || os.WriteFile(name+".zip", archive.Bytes(), 0o644) != nil {
		t.Fatalf("cannot write %s.zip: %v", name, err)
	}
	requireEveryKind(t, dir)
	conn = openFolder(t, name+".zip")
	answers := "# What the folder of the same name answered when it was written. -folder.write makes both from recipe.slt.\n"
	for _, r := range append(questions, recipe[crash+1:]...) {
		result := r.run(t.Context(), conn.PgConn(), false)
		if answers += "\n" + strings.Join(r.words, " ") + "\n" + r.sql + "\n"; r.words[0] == "query" && result.Err == nil {
			answers += strings.Join(append([]string{"----"}, textRows(result.Rows)...), "\n") + "\n"
		} else if err := r.check(result, "none"); err != nil {
			t.Errorf("%s: %v", r.sql, err)
		}
	}
	if err := os.WriteFile(name+".slt", []byte(answers), 0o644); err != nil {
		t.Fatal(err)
	}
}

// stateInputs are the types that each aggregate is tried on, since many have a state for each.
var stateInputs = []string{"Int32", "UInt32", "UInt64", "Nullable(Int64)", "Float64", "Decimal(12, 2)", "Decimal(30, 2)", "numeric", "String"}

// storeEveryState makes a table of states for each input, and returns the queries that read them.
func storeEveryState(t *testing.T, conn *pgx.Conn) (questions []record) {
	var functions []*agg.Function
	for _, name := range agg.Names() {
		// An ordered-set aggregate has no -State form.
		if f, _ := agg.Lookup(name); f.Name == name && !strings.Contains(f.Example, "WITHIN GROUP") {
			functions = append(functions, f)
		}
	}
	failures := map[string][]error{}
	for i, input := range stateInputs {
		source := fmt.Sprintf("(SELECT CAST(n AS %s) AS x FROM (VALUES (1), (2), (2), (7)) AS v (n)) AS s", input)
		var states, values []string
		for _, f := range functions {
			call := stateCall(f)
			if _, err := conn.Exec(t.Context(), "SELECT finalizeAggregation("+call+") FROM "+source); err != nil {
				failures[f.Name] = append(failures[f.Name], fmt.Errorf("%s: %w", call, err))
				continue
			}
			states = append(states, fmt.Sprintf("%s AS %q", call, f.Name))
			values = append(values, fmt.Sprintf("finalizeAggregation(%q)", f.Name))
		}
		table := fmt.Sprint("states_", i)
		execute(t, conn, "CREATE TABLE "+table+" ENGINE = AggregatingMergeTree ORDER BY tuple() AS SELECT "+strings.Join(states, ", ")+" FROM "+source, "OPTIMIZE TABLE "+table)
		for some := range slices.Chunk(values, 8) {
			questions = append(questions, record{words: []string{"query"}, sql: "SELECT " + strings.Join(some, ", ") + " FROM " + table})
		}
	}
	for name, errs := range failures {
		if len(errs) == len(stateInputs) {
			t.Errorf("the folder would have no state of %s: %v", name, errs[0])
		}
	}
	return questions
}

var argumentOrder = regexp.MustCompile(` ORDER BY [^)]*`)

// stateCall cuts a function's call out of its example, and adds -State.
func stateCall(f *agg.Function) string {
	name := regexp.MustCompile(`(?i)\b(` + strings.Join(append([]string{f.Name}, f.Aliases...), "|") + `)\(`).FindStringIndex(f.Example)
	if name == nil {
		return f.Example
	}
	start := name[1] - 1
	end := start
	for depth := 0; end < len(f.Example) && (depth > 0 || f.Example[end] == '('); end++ {
		depth += strings.Count(f.Example[end:end+1], "(") - strings.Count(f.Example[end:end+1], ")")
	}
	return f.Example[name[0]:start] + "State" + argumentOrder.ReplaceAllString(f.Example[start:end], "")
}

// requireEveryKind fails if a stopped server's folder lacks an engine or a kind of type.
func requireEveryKind(t *testing.T, dir string) {
	db := must(kv.Open(kv.OS(), filepath.Join(dir, "meta"), slog.New(slog.DiscardHandler)))(t)
	defer db.Close()
	engines, kinds := map[catalog.Engine]bool{}, map[column.Kind]bool{column.Unknown: true, column.Void: true}
	if err := db.Scan(kv.Tables, func(_ kv.Key, stored []byte) error {
		var table catalog.Table
		err := json.Unmarshal(stored, &table)
		engines[table.Engine] = true
		for _, c := range table.Columns {
			kinds[c.Type.Kind] = true
		}
		return err
	}); err != nil {
		t.Fatal(err)
	}
	for _, engine := range catalog.Engines {
		if !engines[engine] {
			t.Errorf("the folder has no table with the engine %s", engine)
		}
	}
	// Only the source lists the kinds: they are the first constants of type.go.
	source := must(parser.ParseFile(token.NewFileSet(), "../column/type.go", nil, 0))(t)
	first := slices.IndexFunc(source.Decls, func(d ast.Decl) bool { g, ok := d.(*ast.GenDecl); return ok && g.Tok == token.CONST })
	for kind, spec := range source.Decls[first].(*ast.GenDecl).Specs {
		if !kinds[column.Kind(kind)] {
			t.Errorf("the folder has no column of kind %s", spec.(*ast.ValueSpec).Names[0])
		}
	}
}
