package tests

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/pgch/pgch/tests/effort"
)

var (
	randomSeed    = flag.Uint64("random.seed", 1, "the seed of the first random query; each next query takes the next seed")
	randomQueries = flag.Uint64("random.queries", effort.Choose[uint64](300, 1000), "how many random queries to compare with PostgreSQL")
	randomShown   = flag.Int("random.shown", 5, "how many differences to print, shortest query first")
)

// seedsPerData is how many consecutive seeds share the contents of the tables.
const seedsPerData = 200

func TestRandomQueriesAgreeWithPostgreSQL(t *testing.T) {
	t.Parallel()
	theirs, ours := &target{t: t, url: startPostgres(t)}, &target{t: t, url: startServer(t).url()}

	type difference struct {
		seed          uint64
		query, detail string
	}
	var differences []difference
	var refused, withRows uint64
	for n := range *randomQueries {
		seed := *randomSeed + n
		if n == 0 || seed%seedsPerData == 0 {
			theirs.load(randomData(seed / seedsPerData))
			ours.load(randomData(seed / seedsPerData))
		}
		query, ordered := randomQuery(seed)
		extended := seed%2 == 0
		want, err := theirs.ask(query, ordered, extended)
		if err != nil {
			if refused++; refused <= uint64(*randomShown) {
				t.Logf("seed %d: PostgreSQL refuses the query: %v", seed, err)
			}
			continue
		}
		if len(want) > 1 {
			withRows++
		}
		if got, err := ours.ask(query, ordered, extended); err != nil {
			differences = append(differences, difference{seed, query, err.Error()})
		} else if !slices.Equal(got, want) {
			differences = append(differences, difference{seed, query, firstDifference(got, want)})
		}
	}

	summary := fmt.Sprintf("%d queries from seed %d: %d refused by PostgreSQL, %d with rows, %d differences",
		*randomQueries, *randomSeed, refused, withRows, len(differences))
	if len(differences) == 0 && refused <= *randomQueries/50 {
		t.Log(summary)
		return
	}
	t.Error(summary)
	slices.SortStableFunc(differences, func(a, b difference) int { return cmp.Compare(len(a.query), len(b.query)) })
	for _, d := range differences[:min(len(differences), *randomShown)] {
		t.Errorf("-random.seed %d -random.queries 1\n%s;\n%s", d.seed, d.query, d.detail)
	}
	if len(differences) > 0 {
		t.Logf("the tables of seed %d:\n%s;", differences[0].seed, strings.Join(randomData(differences[0].seed/seedsPerData), ";\n"))
	}
}

func firstDifference(got, want []string) string {
	i := 0
	for i < min(len(got), len(want)) && got[i] == want[i] {
		i++
	}
	line := func(lines []string) string {
		if i == len(lines) {
			return "(no more rows)"
		}
		return lines[i]
	}
	return fmt.Sprintf("pgch, %d rows:       %s\nPostgreSQL, %d rows: %s", len(got)-1, line(got), len(want)-1, line(want))
}

// target is a server that answers the random queries.
type target struct {
	t    *testing.T
	url  string
	conn *pgconn.PgConn
}

// connection reconnects after a query that timed out.
func (s *target) connection() *pgconn.PgConn {
	if s.conn == nil || s.conn.IsClosed() {
		conn, err := pgconn.Connect(s.t.Context(), s.url)
		if err != nil {
			s.t.Fatal(err)
		}
		s.t.Cleanup(func() { conn.Close(context.Background()) })
		s.conn = conn
	}
	return s.conn
}

func (s *target) load(statements []string) {
	for _, statement := range statements {
		if err := s.connection().Exec(s.t.Context(), statement).Close(); err != nil {
			s.t.Fatalf("%s: %v", statement, err)
		}
	}
}

// ask returns a line of labels and type OIDs, then a line for each row. The rows
// are sorted unless the query gives their order.
func (s *target) ask(query string, ordered, extended bool) (lines []string, err error) {
	ctx, cancel := context.WithTimeout(s.t.Context(), 30*time.Second)
	defer cancel()
	if extended {
		lines, err = readLines(s.connection().ExecParams(ctx, query, nil, nil, nil, nil))
	} else {
		results := s.connection().Exec(ctx, query)
		if results.NextResult() {
			lines, err = readLines(results.ResultReader())
		}
		if err = cmp.Or(results.Close(), err); err == nil && lines == nil {
			err = errors.New("no result")
		}
	}
	if err == nil && !ordered {
		slices.Sort(lines[1:])
	}
	return lines, err
}

func readLines(result *pgconn.ResultReader) ([]string, error) {
	var cells []string
	for _, field := range result.FieldDescriptions() {
		cells = append(cells, fmt.Sprintf("%s:%d", field.Name, field.DataTypeOID))
	}
	lines := []string{strings.Join(cells, " ")}
	for result.NextRow() {
		cells = cells[:0]
		for _, value := range result.Values() {
			if value == nil {
				cells = append(cells, "NULL")
			} else {
				cells = append(cells, strconv.Quote(string(value)))
			}
		}
		lines = append(lines, strings.Join(cells, " "))
	}
	_, err := result.Close()
	return lines, err
}
