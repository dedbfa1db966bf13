package system

import (
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/mv"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/table"
	"github.com/pgch/pgch/vexec"
)

// sample has a Null table, and a view with three rows in two partitions of its own target.
func sample(t *testing.T) *table.Snapshot {
	store, err := table.Open(table.Options{FS: vfs.NewMem(), Dir: "data", Keys: mv.Keys})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { store.Close() })
	columns := []catalog.Column{{ID: 1, Name: "n", Type: column.TypeInt64}}
	source := &catalog.Table{ID: store.NewID(), Name: "source", Columns: columns, Engine: catalog.Null}
	view := &catalog.View{ID: store.NewID(), Name: "view", Target: store.NewID()}
	target := &catalog.Table{ID: view.Target, Owner: view.ID, Columns: columns, Engine: catalog.MergeTree, OrderBy: []string{"n"}, PartitionBy: []string{"n % 2"}}
	txn := store.Begin()
	if err := txn.Alter(catalog.Change{Tables: []*catalog.Table{source, target}, Views: []*catalog.View{view}}); err != nil {
		t.Fatal(err)
	}
	rows := &column.Batch{Len: 3, Cols: []*column.Vector{{Type: column.TypeInt64, Len: 3, Ints: []int64{1, 2, 3}}}}
	if err := txn.Insert(target, rows, txn.NextOrder()); err != nil {
		t.Fatal(err)
	}
	if err := txn.Commit(t.Context()); err != nil {
		t.Fatal(err)
	}
	snapshot := store.Snapshot()
	t.Cleanup(snapshot.Release)
	return snapshot
}

func TestSystemTables(t *testing.T) {
	snapshot := sample(t)
	for _, test := range []struct{ table, columns, want string }{
		{"one", "dummy", "0"},
		{"parts", "database table partition active rows", "default view 0 1 1|default view 1 1 2"},
		{"tables", "database name engine sorting_key total_rows", "default source Null  NULL|default view MaterializedView n 3|" +
			"system one SystemOne  NULL|system parts SystemParts  NULL|system tables SystemTables  NULL"},
	} {
		r, err := Relation(snapshot, "", test.table)
		if err != nil {
			t.Fatal(err)
		}
		batch := r.From.(vexec.Values).Rows
		var rows []string
		for row := range batch.Len {
			var values []string
			for name := range strings.FieldsSeq(test.columns) {
				v, value := batch.Cols[slices.IndexFunc(r.Fields, func(f column.Field) bool { return f.Name == name })], "NULL"
				if !v.IsNull(row) {
					value = string(column.TextEncoder(v.Type, column.TextOptions{})(nil, v, row))
				}
				values = append(values, value)
			}
			rows = append(rows, strings.Join(values, " "))
		}
		if slices.Sort(rows); strings.Join(rows, "|") != test.want {
			t.Errorf("system.%s is %q, want %q", test.table, rows, test.want)
		}
	}
	if _, err := Relation(snapshot, "", "part"); !strings.Contains(sqlerr.From(err).Hint, "parts") {
		t.Errorf("got %+v", err)
	}
}
