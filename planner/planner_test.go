package planner_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/planner"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec"
	"github.com/pgch/pgch/vexec/expr"
	"github.com/pgch/pgch/vexec/fn"
)

// database is a Catalog and a vexec.Storage over tables in memory. A table's ID
// is its place, from 1.
type database []*testTable

type testTable struct {
	name     string
	fields   []column.Field
	rows     *column.Batch
	estimate int64
	distinct map[string]int64
	view     *planner.View
}

// newTable reads columns as "name Type; ..." and each row as values between commas.
func newTable(name string, estimate int64, columns string, rows ...string) *testTable {
	t := &testTable{name: name, estimate: estimate, rows: &column.Batch{Len: len(rows)}}
	for i, definition := range strings.Split(columns, "; ") {
		columnName, typeName, _ := strings.Cut(definition, " ")
		vector := &column.Vector{Type: must(planner.ResolveType(must(sql.ParseType(typeName, sql.Postgres))))}
		for _, row := range rows {
			if text := strings.Split(row, ",")[i]; text == "NULL" {
				vector.Append(column.ConstNull(vector.Type))
			} else {
				vector.Append(must(column.ParseConst(vector.Type, text, column.TextOptions{Zone: time.UTC})))
			}
		}
		t.fields, t.rows.Cols = append(t.fields, column.Field{Name: columnName, Type: vector.Type}), append(t.rows.Cols, vector)
	}
	return t
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

const eventsID, usersID = 1, 2

func newDatabase() database {
	return database{
		newTable("events", 1_000_000, "ts DateTime; user_id UInt64; kind String; url String; status UInt16; amount Decimal(18,2)",
			"2024-01-01 10:00:00,1,view,/a,200,0", "2024-01-01 11:00:00,1,buy,/b,200,9.5",
			"2024-01-02 10:00:00,2,view,/a,500,0", "2024-01-03 10:00:00,4,buy,/c,404,1.25"),
		newTable("users", 1000, "user_id UInt64; plan String; city text", "1,free,Oslo", "2,pro,NULL", "3,pro,Rome"),
		newTable("l", 10, "k integer; v integer; s text", "1,0,a", "2,5,b", "2,10,NULL", "NULL,2,c", "4,NULL,a"),
		newTable("r", 100, "k integer; w Int32", "2,1", "3,0", "NULL,7", "4,2", "4,3"),
		newTable("twins", 1, "val Int32; VAL Int32; OnlyOne Int32; user String", "1,2,3,me"),
		newTable("prices", 3, "n numeric", "1.0", "1.00", "2"),
	}
}

func (d database) Relation(_, name string) (*planner.Relation, error) {
	i := slices.IndexFunc(d, func(t *testTable) bool { return t.name == name })
	if i < 0 {
		return nil, sqlerr.New(sqlerr.UndefinedTable, "relation %q does not exist", name)
	}
	id := uint64(i + 1)
	return &planner.Relation{
		ID: id, OID: uint32(100 + id), Fields: d[i].fields, From: vexec.Stored{Table: id}, View: d[i].view, CanFinal: id == usersID,
		SortKey: []string{d[i].fields[0].Name},
		Rows:    d[i].estimate, Distinct: func(position int) int64 { return d[i].distinct[d[i].fields[position].Name] },
	}, nil
}

func (d database) Segments(table uint64, _ bool, columns []int) ([]column.SegmentOpener, error) {
	rows, ids := d[table-1].rows, new(column.Vector)
	for row := range ids.MakeInts(column.TypeInt64, rows.Len) {
		ids.Ints[row] = int64(row)
	}
	withIDs := &column.Batch{Cols: append([]*column.Vector{ids}, rows.Cols...), Len: rows.Len}
	shifted := make([]int, len(columns))
	for i, position := range columns {
		shifted[i] = position - column.RowID
	}
	return vexec.Values{Rows: withIDs}.Segments(nil, shifted)
}

func (d database) context(clickHouse bool) *planner.Context {
	return &planner.Context{
		Catalog: d,
		Env:     &fn.Env{ClickHouse: clickHouse, SessionZone: time.UTC, ServerZone: time.UTC, User: "ada", Now: time.Unix(1e9, 0)},
		Run: func(plan vexec.Node, emit func(*column.Batch) error) error {
			return vexec.Compile(plan).Run(context.Background(), &vexec.Env{Storage: d}, emit)
		},
	}
}

func parse(ctx *planner.Context, text string) (*sql.Query, error) {
	dialect := sql.Postgres
	if ctx.Env.ClickHouse {
		dialect = sql.ClickHouse
	}
	statements, err := sql.Parse(text, dialect)
	if err != nil {
		return nil, err
	}
	if len(statements) == 1 {
		if q, ok := statements[0].(*sql.Query); ok {
			return q, nil
		}
	}
	return nil, sqlerr.New(sqlerr.SyntaxError, "not one query")
}

func planText(ctx *planner.Context, text string) (*planner.Plan, error) {
	q, err := parse(ctx, text)
	if err != nil {
		return nil, err
	}
	return planner.Query(ctx, q)
}

// rowsOf runs a plan and returns each row as values between commas. It fails on
// a value that the plan's fields do not allow.
func rowsOf(p *planner.Plan, env *vexec.Env) (rows []string, err error) {
	err = vexec.Compile(p.Root).Run(context.Background(), env, func(b *column.Batch) error {
		for row := range b.Len {
			texts := make([]string, len(b.Cols))
			for i, v := range b.Cols {
				switch t := p.Fields[i].Type; {
				case !v.Type.Same(t) || v.IsNull(row) && !t.Nullable:
					return fmt.Errorf("column %d is declared %s, but holds %s or NULL", i, t, v.Type)
				case v.IsNull(row):
					texts[i] = "NULL"
				default:
					texts[i] = string(column.TextEncoder(t, column.TextOptions{Zone: time.UTC})(nil, v, row))
				}
			}
			rows = append(rows, strings.Join(texts, ","))
		}
		return nil
	})
	return rows, err
}

func (d database) answer(ctx *planner.Context, text string) ([]string, error) {
	p, err := planText(ctx, text)
	if err != nil {
		return nil, err
	}
	return rowsOf(p, &vexec.Env{Storage: d})
}

// checkAnswers runs pairs of a query and its rows, which are between " | ", or its
// SQLSTATE. The answer must be the same with all rewrites, and with none.
func checkAnswers(t *testing.T, clickHouse bool, cases ...string) {
	t.Helper()
	d := newDatabase()
	for pair := range slices.Chunk(cases, 2) {
		for _, disabled := range [][]string{nil, planner.Rewrites()} {
			ctx := d.context(clickHouse)
			ctx.Disabled = disabled
			rows, err := d.answer(ctx, pair[0])
			got := strings.Join(rows, " | ")
			if err != nil {
				got = string(sqlerr.From(err).Code)
			}
			if got != pair[1] {
				t.Errorf("%.200s\nwithout %v\n got %s (%v)\nwant %s", pair[0], disabled, got, err, pair[1])
				break
			}
		}
	}
}

func TestInsertTypesLiteralsByTarget(t *testing.T) {
	d := newDatabase()
	for text, want := range map[string]string{
		"SELECT '2024-01-01', NULL, 5":                                  "DateTime, Nullable(UInt64), Int32",
		"VALUES ('2024-01-01', 1, 'a'), ('2024-01-02', 2, 'b') LIMIT 1": "DateTime, UInt64, String",
		"SELECT 1, 2, 3, 4, 5, 6, 7":                                    "42601",
		"SELECT 'soon'":                                                 "22007",
		"VALUES (true) LIMIT 1":                                         "42804",
	} {
		ctx := d.context(false)
		var got string
		if p, err := planner.Insert(ctx, must(parse(ctx, text)), d[0].fields); err != nil {
			got = string(sqlerr.From(err).Code)
		} else {
			got = shownTypes(p.Fields)
		}
		if got != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}

func list[T any](items []T, format func(T) string) string {
	var texts []string
	for _, item := range items {
		texts = append(texts, format(item))
	}
	return strings.Join(texts, ", ")
}

func shownTypes(fields []column.Field) string {
	return list(fields, func(f column.Field) string { return f.Type.String() })
}

func TestExprNumbersColumnsAsFields(t *testing.T) {
	d := newDatabase()
	for text, want := range map[string]struct {
		reads     []int
		stability fn.Stability
		code      sqlerr.Code
	}{
		"status + user_id":     {reads: []int{1, 4}},
		"now()":                {stability: fn.Stable},
		"status + rand()":      {reads: []int{4}, stability: fn.Volatile},
		"sum(status)":          {code: sqlerr.GroupingError},
		"(SELECT 1)":           {code: sqlerr.FeatureNotSupported},
		"row_number() OVER ()": {code: sqlerr.WindowingError},
	} {
		got, err := planner.Expr(d.context(false), must(sql.ParseExpr(text, sql.Postgres)), d[0].fields, nil)
		if err != nil || want.code != "" {
			if err == nil || sqlerr.From(err).Code != want.code {
				t.Errorf("%s: got %v, want SQLSTATE %q", text, err, want.code)
			}
		} else if reads := expr.Columns(got.Expr); !slices.Equal(reads, want.reads) || got.Stability != want.stability {
			t.Errorf("%s reads %v with stability %d, want %v", text, reads, got.Stability, want)
		}
	}
}

func TestValueCastsToItsTarget(t *testing.T) {
	d := newDatabase()
	status := &d[0].fields[4]
	value := func(text string) (*column.Vector, error) {
		return planner.Value(d.context(false), must(sql.ParseExpr(text, sql.Postgres)), status)
	}
	if v, err := value("(SELECT max(w) FROM r) + CASE WHEN rand() >= 0 THEN 1 END"); err != nil || v.Int(0) != 8 || !v.Type.Same(status.Type) {
		t.Errorf("got %v, %v; want 8 as a UInt16", v, err)
	}
	if _, err := value("70000"); err == nil || sqlerr.From(err).Code != sqlerr.NumericValueOutOfRange {
		t.Errorf("70000 as a UInt16: got %v", err)
	}
}

func TestReusable(t *testing.T) {
	d := newDatabase()
	for text, want := range map[string]bool{
		"SELECT rand(), k FROM l WHERE k IN (SELECT k FROM r)": true,
		"SELECT now()":                     false,
		"SELECT (SELECT count(*) FROM l)":  false,
		"SELECT EXISTS (SELECT 1 FROM l) ": false,
	} {
		ctx := d.context(false)
		ctx.Run = nil
		if got := must(planText(ctx, text)).Reusable; got != want {
			t.Errorf("%s: Reusable = %v", text, got)
		}
	}
}

func BenchmarkPlanDashboardQuery(b *testing.B) {
	d := newDatabase()
	ctx := d.context(false)
	q := must(parse(ctx, `SELECT toDate(ts) AS day, kind, sum(amount) AS revenue, count(*) FROM events
		WHERE ts >= '2024-02-05' AND ts < '2024-02-12' AND kind = 'buy' GROUP BY day, kind ORDER BY revenue DESC, day LIMIT 20`))
	b.ReportAllocs()
	for b.Loop() {
		must(planner.Query(ctx, q))
	}
}

// FuzzQuery checks that any text is planned or refused, and never panics.
func FuzzQuery(f *testing.F) {
	for seed := range uint64(20) {
		f.Add(newGenerator(seed).query(1), seed%2 == 0)
	}
	d := newDatabase()
	f.Fuzz(func(t *testing.T, text string, clickHouse bool) {
		for _, describe := range []bool{false, true} {
			ctx := d.context(clickHouse)
			ctx.Run, ctx.Describe = nil, describe
			if p, err := planText(ctx, text); err == nil && !describe {
				explain(p)
			} else if err != nil && sqlerr.From(err).Code == sqlerr.InternalError {
				t.Fatal(err)
			}
		}
	})
}
