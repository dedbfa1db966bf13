package sql_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
)

type textCase struct{ text, want string }

func readCases(t testing.TB, path string) []textCase {
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	var cases []textCase
	for line := range strings.SplitSeq(string(data), "\n") {
		if want, ok := strings.CutPrefix(line, "\t"); ok {
			cases[len(cases)-1].want = want
		} else if line != "" && line[0] != '#' {
			cases = append(cases, textCase{line, line})
		}
	}
	return cases
}

// outcome parses text and describes the result as the files in testdata do.
func outcome(t *testing.T, text string, d sql.Dialect) string {
	statements, err := sql.Parse(text, d)
	if err != nil {
		e := sqlerr.From(err)
		if e.Position < 1 || e.Position > len(text)+1 {
			t.Errorf("%q: error %q is at %d", text, e, e.Position)
		}
		return fmt.Sprintf("%s at %d", e.Code, e.Position)
	}
	var printed []string
	for _, s := range statements {
		checkRoundTrip(t, s)
		printed = append(printed, sql.Format(s))
	}
	return strings.Join(printed, "; ")
}

func checkRoundTrip(t *testing.T, s sql.Statement) {
	printed := sql.Format(s)
	clearPositions(reflect.ValueOf(s))
	for _, d := range []sql.Dialect{sql.Postgres, sql.ClickHouse} {
		again, err := sql.Parse(printed, d)
		if err != nil {
			// Printing can add parentheses, which count as levels.
			if sqlerr.From(err).Code != sqlerr.StatementTooComplex {
				t.Errorf("%s\ndoes not parse in dialect %d: %v", printed, d, err)
			}
			return
		}
		clearPositions(reflect.ValueOf(again))
		if !reflect.DeepEqual(again, []sql.Statement{s}) {
			t.Errorf("%s\nparses to another tree in dialect %d:\n%s", printed, d, sql.Format(again[0]))
		}
	}
}

func clearPositions(v reflect.Value) {
	switch v.Kind() {
	case reflect.Pointer, reflect.Interface:
		clearPositions(v.Elem())
	case reflect.Slice:
		for i := range v.Len() {
			clearPositions(v.Index(i))
		}
	case reflect.Struct:
		for i := range v.NumField() {
			clearPositions(v.Field(i))
		}
	case reflect.Int:
		if v.Type() == reflect.TypeFor[sql.Pos]() {
			v.SetInt(0)
		}
	}
}

func TestParse(t *testing.T) {
	for path, d := range map[string]sql.Dialect{"testdata/postgres.txt": sql.Postgres, "testdata/clickhouse.txt": sql.ClickHouse, "testdata/mergetree.txt": sql.Postgres, "testdata/operations.txt": sql.Postgres} {
		for _, c := range readCases(t, path) {
			if got := outcome(t, c.text, d); got != c.want {
				t.Errorf("%s\n got %s\nwant %s", c.text, got, c.want)
			}
		}
	}
}

func TestStringsJoinAcrossLines(t *testing.T) {
	if got := outcome(t, "SELECT 'a'\n 'b' -- c\n, 2", sql.Postgres); got != "SELECT 'ab', 2" {
		t.Errorf("got %s", got)
	}
}

func TestNamesMayBeginWithTheDatabase(t *testing.T) {
	statements, err := sql.ParseIn("SELECT db.s.t.c FROM db.s.t", sql.Postgres, "db")
	if err != nil || sql.Format(statements[0]) != "SELECT s.t.c FROM s.t" {
		t.Errorf("got %v, %v", statements, err)
	}
}

func TestDepthLimit(t *testing.T) {
	nest := func(open, middle, close string) func(int) string {
		return func(n int) string { return strings.Repeat(open, n) + middle + strings.Repeat(close, n) }
	}
	shapes := map[string]func(int) string{
		"SELECT ":                 nest("(", "1", ")"),
		"SELECT 1":                nest("", "", "+1"),
		"SELECT 2":                nest("", "", "::int"),
		"SELECT 3 AND ":           nest("NOT ", "a", ""),
		"SELECT 4 + ":             nest("(", "1", "+1+1+1)"),
		"SELECT 5::":              nest("Nullable(", "Int8", ")"),
		"SELECT 6 FROM t":         nest("", "", ", t"),
		"SELECT 7 FROM t":         nest("", "", " JOIN t ON a"),
		"SELECT 8 FROM t":         nest(" JOIN t", "", " ON a"),
		"SELECT 9 FROM ":          nest("(SELECT 1 FROM ", "t", ")"),
		"SELECT 10":               nest("", "", " UNION SELECT 1 UNION ALL SELECT 1"),
		"SELECT 11, ARRAY":        nest("[", "1", "]"),
		"SELECT 12 GROUP BY ":     nest("GROUPING SETS (", "a", ")"),
		"SELECT 13":               nest("", "", " INTERSECT SELECT 1 INTERSECT ALL SELECT 1"),
		"SELECT (a)":              nest("", "", ".b[1]"),
		"INSERT INTO t VALUES (1": nest(",f(1", ")", ")"),
		"":                        nest("(", "SELECT 1", ")"),
	}
	for prefix, shape := range shapes {
		if _, err := sql.Parse(prefix+shape(sql.MaxDepth/5), sql.Postgres); err != nil {
			t.Errorf("%s: %v", prefix, err)
		}
		if _, err := sql.Parse(prefix+shape(sql.MaxDepth+1), sql.Postgres); err == nil || sqlerr.From(err).Code != sqlerr.StatementTooComplex {
			t.Errorf("%s: past the limit, got %v", prefix, err)
		}
	}
	for _, link := range []string{" OR a", " AND a = 1", " UNION ALL SELECT 1", ", 1 + 1"} {
		if _, err := sql.Parse("SELECT a"+strings.Repeat(link, 2*sql.MaxDepth), sql.Postgres); err != nil {
			t.Errorf("a long list of %q: %v", link, err)
		}
	}
}

func TestInspect(t *testing.T) {
	statements, err := sql.Parse(`WITH w AS (SELECT a) SELECT f(b) FILTER (WHERE c) OVER (ORDER BY d), CASE WHEN e THEN skip(z) END
		FROM t JOIN (VALUES (f)) v ON g IN (SELECT h) WHERE i::int BETWEEN j AND k LIMIT l`, sql.Postgres)
	if err != nil {
		t.Fatal(err)
	}
	seen := ""
	sql.Inspect(statements[0], func(n sql.Node) bool {
		if ref, ok := n.(*sql.ColumnRef); ok {
			seen += ref.Name
		}
		c, ok := n.(*sql.Call)
		return !ok || c.Name != "skip"
	})
	if seen != "abcdefghijkl" {
		t.Errorf("saw %s", seen)
	}
}

var thousandRows = "INSERT INTO t VALUES (0, '', 0, NULL)" + strings.Repeat(", (123456, '2024-01-05 09:15:00', -19.90, NULL)", 999)

func TestValuesAllocateBySlab(t *testing.T) {
	allocations := testing.AllocsPerRun(5, func() {
		if _, err := sql.Parse(thousandRows, sql.Postgres); err != nil {
			t.Fatal(err)
		}
	})
	if allocations > 60 {
		t.Errorf("%v allocations for 4,000 values", allocations)
	}
}

func BenchmarkParseValues(b *testing.B) {
	b.SetBytes(int64(len(thousandRows)))
	for b.Loop() {
		if _, err := sql.Parse(thousandRows, sql.Postgres); err != nil {
			b.Fatal(err)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, name := range []string{"postgres", "clauses", "mergetree", "operations"} {
		for _, c := range readCases(f, "testdata/"+name+".txt") {
			f.Add(c.text)
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		if utf8.ValidString(text) && !strings.Contains(text, "\x00") {
			outcome(t, text, sql.Postgres)
			outcome(t, text, sql.ClickHouse)
		}
	})
}

// Views are stored as text, so every tree must survive printing. Splicing whole
// tokens reaches combinations that the fuzzer's bytes seldom do.
func TestSplicedStatementsRoundTrip(t *testing.T) {
	var texts [][]string
	token := regexp.MustCompile(`\w+|'[^']*'|"[^"]*"|[-+*/<>=~!@#%^&|?:]+|\S`)
	for _, c := range readCases(t, "testdata/postgres.txt") {
		texts = append(texts, token.FindAllString(c.text, -1))
	}
	random := rand.New(rand.NewPCG(1, 2))
	cut := func() (before, piece, after []string) {
		text := texts[random.IntN(len(texts))]
		lo := random.IntN(len(text))
		hi := min(lo+random.IntN(6), len(text))
		return text[:lo], text[lo:hi], text[hi:]
	}
	for range 20_000 {
		before, _, after := cut()
		_, piece, _ := cut()
		outcome(t, strings.Join(slices.Concat(before, piece, after), " "), sql.Postgres)
	}
}
