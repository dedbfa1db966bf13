package table

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"go.uber.org/goleak"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec/expr"
	"github.com/pgch/pgch/vexec/fn"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// tinyLimits reach every path with a few hundred rows.
var tinyLimits = limits{
	directRows: 40, directBytes: 4000, partRows: 150, spillRows: 60, spillBytes: 2000, logBytes: 900, sharedRows: 25,
	groupRows: 70, finalRows: 30, rangeBytes: 1 << 20, flushBytes: 3000, flushAge: time.Hour, bufferBytes: 12000,
}

// bindKeys reads keys of the forms "a", "a % 3" and "3 / a".
func bindKeys(def *catalog.Table) (orderBy, partitionBy []expr.Expr, err error) {
	for i, text := range slices.Concat(def.OrderBy, def.PartitionBy) {
		var operands []expr.Expr
		words := strings.Fields(text)
		for _, word := range words {
			if col := slices.IndexFunc(def.Columns, func(c catalog.Column) bool { return c.Name == word }); col >= 0 {
				operands = append(operands, &expr.Column{Index: col, Of: def.Columns[col].Type})
			} else if n, err := strconv.ParseInt(word, 10, 64); err == nil {
				operands = append(operands, &expr.Const{Value: column.ConstInt(column.TypeInt64, n)})
			}
		}
		if len(operands) == 0 {
			return nil, nil, sqlerr.New(sqlerr.UndefinedColumn, "no column %q", text)
		}
		e := operands[0]
		if len(words) > 1 {
			if e, err = expr.Apply(new(fn.Env), words[1], operands...); err != nil {
				return nil, nil, err
			}
		}
		if i < len(def.OrderBy) {
			orderBy = append(orderBy, e)
		} else {
			partitionBy = append(partitionBy, e)
		}
	}
	return orderBy, partitionBy, nil
}

// harness is a store under test. Rows are text: values divided by spaces, with NULL for NULL.
type harness struct {
	*Store
	t  testing.TB
	fs vfs.FS
}

func start(t testing.TB, fs vfs.FS, limits limits) *harness {
	t.Helper()
	s, err := open(Options{FS: fs, Dir: "data", Keys: bindKeys, Index: bindLast, Summary: bindSums}, limits)
	if err != nil {
		t.Fatal(err)
	}
	h := &harness{s, t, fs}
	t.Cleanup(func() { h.must(h.Close()) })
	return h
}

func (h *harness) restart() {
	h.t.Helper()
	h.must(h.Close())
	h.Store = start(h.t, h.fs, h.limits).Store
}

func (h *harness) must(err error) {
	h.t.Helper()
	if err != nil {
		h.t.Fatalf("%v\n%s", err, sqlerr.From(err).Stack)
	}
}

func (h *harness) refused(err error, code sqlerr.Code) {
	h.t.Helper()
	if err == nil || sqlerr.From(err).Code != code {
		h.t.Fatalf("got %v, want SQLSTATE %s", err, code)
	}
}

func col(name string, t *column.Type) catalog.Column { return catalog.Column{Name: name, Type: t} }

func ruled(name string, t *column.Type, rule catalog.Rule) catalog.Column {
	return catalog.Column{Name: name, Type: t, Rule: rule}
}

// newTable takes keys divided by commas.
func (h *harness) newTable(engine catalog.Engine, orderBy, partitionBy string, columns ...catalog.Column) *catalog.Table {
	keys := func(list string) []string { return strings.FieldsFunc(list, func(r rune) bool { return r == ',' }) }
	def := &catalog.Table{ID: h.NewID(), Engine: engine, OrderBy: keys(orderBy), PartitionBy: keys(partitionBy), Columns: columns}
	def.Name = fmt.Sprint("t", def.ID)
	for i := range columns {
		columns[i].ID = uint32(i + 1)
	}
	return def
}

func (h *harness) alter(change catalog.Change) {
	h.t.Helper()
	txn := h.Begin()
	h.must(txn.Alter(change))
	h.must(txn.Commit(h.t.Context()))
}

func (h *harness) create(engine catalog.Engine, orderBy, partitionBy string, columns ...catalog.Column) *catalog.Table {
	h.t.Helper()
	def := h.newTable(engine, orderBy, partitionBy, columns...)
	h.alter(catalog.Change{Tables: []*catalog.Table{def}})
	return def
}

func (h *harness) numbers() *catalog.Table {
	return h.create(catalog.MergeTree, "n", "", col("n", column.TypeInt64))
}

func block(def *catalog.Table, rows ...string) *column.Batch {
	b := column.NewBatch(def.Types())
	for _, row := range rows {
		for i, text := range strings.Fields(row) {
			v := column.ConstNull(b.Cols[i].Type)
			if text != "NULL" {
				var err error
				if v, err = column.ParseConst(b.Cols[i].Type, text, column.TextOptions{Zone: time.UTC}); err != nil {
					panic(err)
				}
			}
			b.Cols[i].Append(v)
		}
	}
	b.Len = len(rows)
	return b
}

// count returns the rows lo to hi of a table of one number.
func count(lo, hi int) (rows []string) {
	for n := lo; n < hi; n++ {
		rows = append(rows, strconv.Itoa(n))
	}
	return rows
}

func (h *harness) write(txn *Txn, def *catalog.Table, rows ...string) {
	h.t.Helper()
	position := txn.NextOrder()
	defer txn.EndOrder(position)
	h.must(txn.Insert(def, block(def, rows...), position))
}

func (h *harness) insert(def *catalog.Table, rows ...string) {
	h.t.Helper()
	txn := h.Begin()
	h.write(txn, def, rows...)
	h.must(txn.Commit(h.t.Context()))
}

func (h *harness) optimize(def *catalog.Table) {
	h.t.Helper()
	h.must(h.Optimize(h.t.Context(), def.ID, true))
}

// scan reads the given columns, or all of them.
func scan(s *Snapshot, def *catalog.Table, final bool, columns ...int) (rows []string, err error) {
	defer sqlerr.Recover(&err)
	if columns == nil {
		for i := range def.Columns {
			columns = append(columns, i)
		}
	}
	openers, err := s.Segments(uint64(def.ID), final, columns)
	if err != nil {
		return nil, err
	}
	for _, opener := range openers {
		segment, err := opener.Open()
		if err != nil {
			return nil, err
		}
		for b := range segment.Blocks() {
			texts := make([][]string, segment.Rows(b))
			for i := range columns {
				reader, err := segment.Column(i)
				if err != nil {
					return nil, err
				}
				var v column.Vector
				err = reader.Read(&v, b)
				if reader.Close(); err != nil {
					return nil, err
				}
				encode := column.TextEncoder(v.Type, column.TextOptions{Zone: time.UTC})
				for row := range texts {
					text := "NULL"
					if !v.IsNull(row) {
						text = string(encode(nil, &v, row))
					}
					texts[row] = append(texts[row], text)
				}
			}
			for _, values := range texts {
				rows = append(rows, strings.Join(values, " "))
			}
		}
	}
	return rows, nil
}

// read scans a snapshot and releases it.
func (h *harness) read(s *Snapshot, def *catalog.Table, final bool, columns ...int) []string {
	h.t.Helper()
	defer s.Release()
	rows, err := scan(s, def, final, columns...)
	h.must(err)
	if !final && int64(len(rows)) != s.Rows(def.ID) {
		h.t.Fatalf("read %d rows, but Rows says %d", len(rows), s.Rows(def.ID))
	}
	return rows
}

func (h *harness) rows(def *catalog.Table) []string {
	h.t.Helper()
	return h.read(h.Snapshot(), def, false)
}

func (h *harness) same(got []string, want ...string) {
	h.t.Helper()
	if !slices.Equal(got, want) {
		h.t.Fatalf("got %d rows %q,\nwant %d rows %q", len(got), got, len(want), want)
	}
}

func (h *harness) parts(def *catalog.Table) []PartInfo {
	s := h.Snapshot()
	defer s.Release()
	return s.Parts(def.ID)
}

func (h *harness) expectFiles(want int) {
	h.t.Helper()
	// The background loops hold a snapshot for a moment after each commit.
	h.eventually(fmt.Sprint(want, " files"), func() bool {
		ids, err := h.dir.list()
		h.must(err)
		return len(ids) == want
	})
}

// eventually waits for background work. Its deadline only keeps a failure from hanging.
func (h *harness) eventually(what string, done func() bool) {
	h.t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			h.t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func TestDefinitionsSurviveARestart(t *testing.T) {
	h := start(t, vfs.NewMem(), tinyLimits)
	source, target, dropped := h.numbers(), h.numbers(), h.numbers()
	view := h.newView("v", source, target)
	h.alter(catalog.Change{Views: []*catalog.View{view}, Roles: []*catalog.Role{{Name: "ann", Verifier: "x"}}, Drop: []catalog.ID{dropped.ID}})
	h.restart()
	c := h.Catalog()
	if len(c.Tables()) != 2 || c.View(view.ID).Target != target.ID || c.Role("ann").Verifier != "x" {
		t.Fatalf("the catalog came back as %+v", c)
	}
	if id := h.NewID(); id <= view.ID {
		t.Fatalf("id %d was given out again", id)
	}
	h.insert(c.Table(source.ID), "1")
	if h.Catalog() != c {
		t.Fatal("an insert replaced the catalog")
	}
}

func TestClosedStoreRefusesCommits(t *testing.T) {
	h := start(t, vfs.NewMem(), tinyLimits)
	def := h.numbers()
	txn := h.Begin()
	h.write(txn, def, "1")
	h.must(h.Close())
	h.refused(txn.Commit(t.Context()), sqlerr.AdminShutdown)
}

func TestFullDiskRefusesInsertsButNotDrops(t *testing.T) {
	fs := vfs.NewMem()
	fs.TestingSetDiskUsage(vfs.DiskUsage{AvailBytes: 1 << 20, TotalBytes: 1 << 40})
	h := start(t, fs, defaultLimits)
	def := h.numbers()
	txn := h.Begin()
	h.write(txn, def, "1")
	h.refused(txn.Commit(t.Context()), sqlerr.DiskFull)
	h.alter(catalog.Change{Drop: []catalog.ID{def.ID}})
	fs.TestingSetDiskUsage(vfs.DiskUsage{AvailBytes: 1 << 39, TotalBytes: 1 << 40})
	h.insert(h.numbers(), "1")
}
