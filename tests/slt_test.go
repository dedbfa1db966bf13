package tests

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/pgch/pgch/planner"
	"github.com/pgch/pgch/tests/effort"
)

// mode is a way to run the cases. None may change an answer.
type mode struct {
	name     string
	extended bool
	setup    string
}

var modes = []mode{
	{name: "simple"},
	{name: "extended", extended: true},
	{name: "unoptimized", setup: "SET max_threads = 1; SET disabled_rewrites = '" + optionalRewrites() + "'"},
}

func modesFor(file string) []mode {
	if effort.Long || strings.HasPrefix(file, "core/") {
		return modes
	}
	return modes[:1]
}

// optionalRewrites leaves out three that queries rely on: without two of them a join
// of large tables tries every pair, and without push_filters a function in FROM
// fails on rows that WHERE rules out. The planner's own tests switch those off.
func optionalRewrites() string {
	needed := func(name string) bool {
		return name == "find_join_keys" || name == "compare_with_extreme" || name == "push_filters"
	}
	return strings.Join(slices.DeleteFunc(planner.Rewrites(), needed), ",")
}

// TestCases runs each file under cases/ on a fresh server. README.md here describes the format.
func TestCases(t *testing.T) {
	files, err := filepath.Glob("cases/*/*.slt")
	if err != nil || len(files) == 0 {
		t.Fatalf("found no cases: %v", err)
	}
	for _, file := range files {
		name := strings.TrimPrefix(file, "cases/")
		for _, mode := range modesFor(name) {
			t.Run(name+"/"+mode.name, func(t *testing.T) {
				t.Parallel()
				runCaseFile(t, file, mode)
			})
		}
	}
}

// record is a directive, its SQL, and the lines after "----".
type record struct {
	line  int
	words []string
	sql   string
	rows  []string
}

func parseRecords(text string) (records []record) {
	next := 1
	for block := range strings.SplitSeq(text, "\n\n") {
		line, lines := next, strings.Split(strings.TrimRight(block, "\n"), "\n")
		next += strings.Count(block, "\n") + 2
		applies := true
		for ; len(lines) > 0; line, lines = line+1, lines[1:] {
			word, engine, _ := strings.Cut(lines[0], " ")
			if word == "onlyif" || word == "skipif" {
				applies = applies && (word == "onlyif") == (engine == "pgch")
			} else if word != "" && word[0] != '#' {
				break
			}
		}
		if len(lines) == 0 || !applies {
			continue
		}
		r := record{line: line, words: strings.Fields(lines[0])}
		if rule := slices.Index(lines, "----"); rule >= 0 {
			lines, r.rows = lines[:rule], lines[rule+1:]
		}
		r.sql = strings.Join(lines[1:], "\n")
		records = append(records, r)
	}
	return records
}

// patience is how long a query marked "eventually" is tried.
const patience = 30 * time.Second

func runCaseFile(t *testing.T, file string, mode mode) {
	text, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	s := startServer(t)
	connections, current, oracle := map[string]*pgconn.PgConn{}, "main", ""
	for _, r := range parseRecords(string(text)) {
		switch directive := r.words[0]; directive {
		case "oracle":
			oracle = r.words[1]
		case "connection":
			current = r.words[1]
		case "sleep":
			pause, err := time.ParseDuration(r.words[1] + "s")
			if err != nil {
				t.Fatalf("%s:%d: %v", file, r.line, err)
			}
			time.Sleep(pause)
		case "restart", "crash":
			s.stop(map[string]syscall.Signal{"restart": syscall.SIGTERM, "crash": syscall.SIGKILL}[directive])
			s.start()
			clear(connections)
		case "statement", "query":
			if mode.setup != "" && strings.Contains(r.sql, "read_rows") {
				continue // rewrites are what keeps that number low
			}
			if connections[current] == nil {
				conn := s.connect()
				execute(t, conn, mode.setup)
				connections[current] = conn.PgConn()
			}
			try := func() error { return r.check(r.run(t.Context(), connections[current], mode.extended), oracle) }
			err := try()
			for end := time.Now().Add(patience); err != nil && slices.Contains(r.words, "eventually") && time.Now().Before(end); err = try() {
				time.Sleep(50 * time.Millisecond)
			}
			if err != nil {
				t.Errorf("%s:%d: %s\n%v", file, r.line, r.sql, err)
			}
		default:
			t.Fatalf("%s:%d: unknown directive %q", file, r.line, directive)
		}
	}
}

func (r record) run(ctx context.Context, conn *pgconn.PgConn, extended bool) *pgconn.Result {
	if r.words[0] == "statement" && r.rows != nil {
		tag, err := conn.CopyFrom(ctx, strings.NewReader(strings.Join(r.rows, "\n")+"\n"), r.sql)
		return &pgconn.Result{CommandTag: tag, Err: err}
	}
	if extended {
		return conn.ExecParams(ctx, r.sql, nil, nil, nil, nil).Read()
	}
	results, err := conn.Exec(ctx, r.sql).ReadAll()
	if err != nil || len(results) == 0 {
		return &pgconn.Result{Err: err}
	}
	return results[len(results)-1]
}

func (r record) check(result *pgconn.Result, oracle string) error {
	switch {
	case r.words[0] == "statement" && r.words[1] == "error":
		code, words := r.words[2], strings.Join(r.words[3:], " ")
		got, ok := errors.AsType[*pgconn.PgError](result.Err)
		if !ok || !strings.HasPrefix(got.Code, code) || !strings.Contains(got.Message+"\n"+got.Where, words) {
			return fmt.Errorf("got error %v, want %s %s", result.Err, code, words)
		}
	case result.Err != nil:
		return result.Err
	case r.words[0] == "query":
		return r.checkRows(result.Rows, oracle)
	case r.words[1] == "count" && r.words[2] != fmt.Sprint(result.CommandTag.RowsAffected()):
		return fmt.Errorf("got %q, want %s rows", result.CommandTag, r.words[2])
	}
	return nil
}

var escapes = strings.NewReplacer("\n", `\n`, "\t", `\t`, "\r", `\r`)

// textRows spells rows as a case file does.
func textRows(rows [][][]byte) (lines []string) {
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, value := range row {
			switch {
			case value == nil:
				cells[i] = "NULL"
			case len(value) == 0:
				cells[i] = "(empty)"
			default:
				cells[i] = escapes.Replace(string(value))
			}
		}
		lines = append(lines, strings.Join(cells, "\t"))
	}
	return lines
}

func (r record) checkRows(rows [][][]byte, oracle string) error {
	got := textRows(rows)
	want, tolerance := slices.Clone(r.rows), 0.0
	for _, word := range r.words[1:] {
		if word == "rowsort" {
			slices.Sort(got)
			slices.Sort(want)
		} else if _, err := fmt.Sscanf(word, "approx=%g", &tolerance); err != nil && word != "eventually" {
			return fmt.Errorf("unknown option %q", word)
		}
	}
	sameRow := func(a, b string) bool {
		return slices.EqualFunc(strings.Split(a, "\t"), strings.Split(b, "\t"), func(got, want string) bool {
			return sameValue(got, want, tolerance, oracle == "clickhouse")
		})
	}
	if !slices.EqualFunc(got, want, sameRow) {
		return fmt.Errorf("got:\n%s\nwant:\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
	return nil
}

var (
	number    = regexp.MustCompile(`^-?\d+(\.\d+)?(e[+-]?\d+)?$`)
	container = regexp.MustCompile(`^[{(].*[})]$`)
	member    = regexp.MustCompile(`[^{}(),"]+`)
)

func sameValue(got, want string, tolerance float64, bitsAreBools bool) bool {
	if got == want || bitsAreBools && (got == "t" && want == "1" || got == "f" && want == "0") {
		return true
	}
	if container.MatchString(got) && container.MatchString(want) {
		same := func(got, want string) bool { return sameValue(got, want, tolerance, bitsAreBools) }
		return member.ReplaceAllString(got, "?") == member.ReplaceAllString(want, "?") &&
			slices.EqualFunc(member.FindAllString(got, -1), member.FindAllString(want, -1), same)
	}
	if !number.MatchString(got) || !number.MatchString(want) || tolerance == 0 && !strings.ContainsAny(got+want, ".e") {
		return false
	}
	if tolerance == 0 && max(len(got), len(want)) > 13 {
		tolerance = 1e-9
	}
	a, _ := strconv.ParseFloat(got, 64)
	b, _ := strconv.ParseFloat(want, 64)
	return math.Abs(a-b) <= tolerance*math.Abs(b)
}
