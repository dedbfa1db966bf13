package engine

import (
	"math/rand/v2"
	"testing"

	"github.com/pgch/pgch/column"
)

type discarding struct{ Client }

func (discarding) Columns(Columns) error    { return nil }
func (discarding) Rows(*column.Batch) error { return nil }

// pointLookup returns what pgbench -S -M prepared does in each of its transactions.
func pointLookup(t testing.TB) func() {
	const rows = 1_000_000
	c := newTester(t, `CREATE TABLE accounts (aid integer PRIMARY KEY, balance integer);
		INSERT INTO accounts SELECT number, cityHash64(number) % 10000 FROM numbers(1000000)`)
	st, _ := c.prepare("SELECT balance FROM accounts WHERE aid = $1")
	random := rand.New(rand.NewPCG(1, 2))
	return func() {
		params := []*column.Vector{column.ConstInt(column.TypeInt32, random.Int64N(rows))}
		if tag, err := c.Execute(t.Context(), st, params, discarding{}, true); tag != "SELECT 1" {
			t.Fatal(tag, err)
		}
	}
}

func BenchmarkPointLookup(b *testing.B) {
	lookup := pointLookup(b)
	b.ReportAllocs()
	for b.Loop() {
		lookup()
	}
}

func TestExecuteIsLoggedAsWhatItRuns(t *testing.T) {
	c := newTester(t, "CREATE TABLE t (a int); PREPARE add AS INSERT INTO t VALUES (1), (2)")
	c.run("EXECUTE add")
	c.want("SELECT query_kind, written_rows FROM system.query_log WHERE query = 'EXECUTE add'", "Insert,2")
}
