package mv

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/planner"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/table"
	"github.com/pgch/pgch/vexec"
	"github.com/pgch/pgch/vexec/fn"
)

// fixture is a store whose first table is s (k Int64, n Int64, tag String).
type fixture struct {
	*testing.T
	*Writer
	env    *fn.Env
	source *catalog.Table
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newFixture(t *testing.T, definitions ...string) *fixture {
	store := must(table.Open(table.Options{FS: vfs.NewMem(), Dir: "data", Keys: Keys}))
	t.Cleanup(func() { store.Close() })
	f := &fixture{T: t, Writer: NewWriter(store), env: &fn.Env{SessionZone: time.UTC, ServerZone: time.UTC, Now: time.Now()}}
	f.define("CREATE TABLE s (k Int64, n Int64, tag String) ENGINE = MergeTree")
	f.source = f.table("s")
	for _, definition := range definitions {
		f.define(definition)
	}
	return f
}

// define runs the plainest forms of CREATE TABLE and CREATE MATERIALIZED VIEW ... TO.
func (f *fixture) define(text string) {
	for _, statement := range must(sql.Parse(text, sql.Postgres)) {
		var change catalog.Change
		switch st := statement.(type) {
		case *sql.CreateTable:
			def := &catalog.Table{ID: f.store.NewID(), Schema: catalog.DefaultSchema, Name: st.Name.Name, Engine: catalog.Engine(st.Storage.Engine.Name)}
			for i, c := range st.Columns {
				def.Columns = append(def.Columns, catalog.Column{ID: uint32(i + 1), Name: c.Name, Type: must(planner.ResolveType(c.Type))})
				if c.Default != nil {
					def.Columns[i].Default = sql.Format(c.Default)
				}
			}
			for _, key := range st.Storage.OrderBy {
				def.OrderBy = append(def.OrderBy, sql.Format(key))
			}
			change.Tables = append(change.Tables, def)
		case *sql.CreateMaterializedView:
			view := &catalog.View{ID: f.store.NewID(), Schema: catalog.DefaultSchema, Name: st.Name.Name}
			snapshot := f.store.Snapshot()
			defer snapshot.Release()
			cat := snapshot.Catalog()
			recorder := Recorder{
				Relations: Relations{Catalog: cat, Sizes: snapshot}, Names: catalog.Resolver{Catalog: cat, Path: []string{catalog.DefaultSchema}},
				View: view, Check: func(catalog.Found) error { return nil },
			}
			plan := must(planner.Trigger(&planner.Context{Catalog: recorder, Env: f.env}, st.Query, 0))
			recorder.Finish(st.Query, &plan.Plan)
			change.Tables = append(change.Tables, must(Define(f.store.Catalog(), f.env, view, plan, f.table(st.To.Name))))
			change.Views = append(change.Views, view)
		}
		txn := f.store.Begin()
		must(0, txn.Alter(change))
		must(0, txn.Commit(f.Context()))
	}
}

func (f *fixture) Relation(schema, name string) (*planner.Relation, error) {
	snapshot := f.store.Snapshot()
	defer snapshot.Release()
	return Relation(snapshot, must(snapshot.Catalog().Resolve(schema, name))), nil
}

func (f *fixture) table(name string) *catalog.Table {
	cat := f.store.Catalog()
	return cat.Storage(must(cat.Resolve("", name)))
}

// block makes rows of s from their values of n.
func (f *fixture) block(values ...int64) *column.Batch {
	b := column.NewBatch(f.source.Types())
	for _, n := range values {
		b.Cols[0].Append(column.ConstInt(column.TypeInt64, n%3))
		b.Cols[1].Append(column.ConstInt(column.TypeInt64, n))
		b.Cols[2].Append(column.ConstString(column.TypeString, []string{"even", "odd"}[n&1]))
	}
	b.Len = len(values)
	return b
}

func (f *fixture) insert(values ...int64) error {
	return f.Commit(f.Context(), f.env, f.source, f.block(values...))
}

// query returns the rows of a query as sorted text: "1,a|2,b".
func (f *fixture) query(text string) string {
	snapshot := f.store.Snapshot()
	defer snapshot.Release()
	plan := must(planner.Query(&planner.Context{Catalog: f, Env: f.env}, must((&catalog.View{Query: text}).Parse())))
	var rows []string
	must(0, vexec.Compile(plan.Root).Run(f.Context(), &vexec.Env{Storage: snapshot}, func(b *column.Batch) error {
		rows = append(rows, rowTexts(b)...)
		return nil
	}))
	slices.Sort(rows)
	return strings.Join(rows, "|")
}

func rowTexts(b *column.Batch) (rows []string) {
	for row := range b.Len {
		values := make([]string, len(b.Cols))
		for i, v := range b.Cols {
			if values[i] = "NULL"; !v.IsNull(row) {
				values[i] = string(column.TextEncoder(v.Type, column.TextOptions{})(nil, v, row))
			}
		}
		rows = append(rows, strings.Join(values, ","))
	}
	return rows
}

func (f *fixture) want(query, rows string) {
	f.Helper()
	if got := f.query(query); got != rows {
		f.Errorf("%s\n got: %s\nwant: %s", query, got, rows)
	}
}
