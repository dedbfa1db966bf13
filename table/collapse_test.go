package table

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/vexec/agg"
)

func TestCollapse(t *testing.T) {
	const summing, aggregating = catalog.SummingMergeTree, catalog.AggregatingMergeTree
	i64, text := column.TypeInt64, column.TypeString
	nullable := i64.WithNullable(true)
	of := func(columns ...catalog.Column) []catalog.Column { return columns }
	nines := strings.Repeat("9", 38)
	for _, test := range []struct {
		name       string
		engine     catalog.Engine
		orderBy    string
		columns    []catalog.Column // after k
		rows, want string
	}{
		{"sums", summing, "k", of(col("a", i64), col("b", column.TypeFloat64), col("c", column.TypeNumeric)),
			"2 1 0.5 1.10; 1 1 1 1; 2 -3 0.25 2", "1 1 1 1; 2 -2 0.75 3.10"},
		{"zeros vanish", summing, "k", of(col("a", i64), col("b", column.TypeNumeric)),
			"1 5 2.0; 2 5 2; 3 0 0; 1 -5 -2; 2 -5 1", "2 0 3"},
		{"NULLs", summing, "k", of(col("a", nullable), col("b", i64)),
			"1 NULL 1; 1 5 1; 2 NULL 0; 3 NULL 1; 3 NULL 1; 4 0 0", "1 5 2; 3 NULL 2; 4 0 0"},
		{"narrow overflow", summing, "k", of(col("a", column.TypeUInt8), col("b", column.TypeInt8)),
			"1 100 -1; 1 155 -1; 2 200 -1; 2 100 -1; 3 1 -100; 3 1 -100", "1 255 -2; 2 200 -1; 2 100 -1; 3 1 -100; 3 1 -100"},
		{"64-bit overflow", summing, "k", of(col("a", column.TypeUInt64), col("b", i64)),
			"1 9223372036854775808 0; 1 9223372036854775807 0; 2 18446744073709551615 0; 2 1 0; 3 0 9223372036854775807; 3 0 1",
			"1 18446744073709551615 0; 2 18446744073709551615 0; 2 1 0; 3 0 9223372036854775807; 3 0 1"},
		{"decimal overflow", summing, "k", of(col("a", column.DecimalType(3, 1)), col("b", column.DecimalType(38, 0))),
			"1 99.9 0; 1 0.1 0; 2 0 " + nines + "; 2 0 1; 3 1 1; 3 2 2", "1 99.9 0; 1 0.1 0; 2 0.0 " + nines + "; 2 0.0 1; 3 3.0 3"},
		{"float overflow", summing, "k", of(col("a", column.TypeFloat32)),
			"1 3e38; 1 3e38; 2 Infinity; 2 1", "1 3e+38; 1 3e+38; 2 Infinity"},
		{"other columns keep rows apart", summing, "k", of(col("s", text), ruled("r", nullable, catalog.RuleKey), col("n", i64)),
			"1 eur 1 10; 1 usd 1 20; 1 eur NULL 40; 1 eur 1 80; 1 eur NULL 1", "1 eur 1 90; 1 eur NULL 41; 1 usd 1 20"},
		{"a column under a key is not summed", summing, "k % 2", of(col("n", i64)), "3 1; 1 1; 3 1; 2 1", "2 1; 1 1; 3 2"},
		{"no key", summing, "", of(col("n", i64)), "1 1; 2 2; 3 3", "6 6"},
		{"nothing to sum", summing, "k", of(col("s", text)), "0 a; 0 a; 0 b", "0 a; 0 b"},
		{"equal numerics are one key", summing, "x", of(col("x", column.TypeNumeric)), "1 1.0; 2 1.00", "3 1.0"},
		{"a minimum keeps a row of zeros", summing, "k", of(col("n", i64), ruled("m", i64, catalog.RuleMin)), "1 1 4; 1 -1 3", "1 0 3"},
		{"rules", aggregating, "k", of(ruled("n", i64, catalog.RuleSum), ruled("lo", nullable, catalog.RuleMin), ruled("hi", text, catalog.RuleMax)),
			"1 1 NULL b; 1 -1 7 c; 1 0 9 a; 2 0 NULL a; 2 0 NULL a", "1 0 7 c; 2 0 NULL a"},
		{"a number with no rule", aggregating, "k", of(col("n", i64)), "1 3; 1 3", "1 3; 1 3"},
		{"plain", catalog.MergeTree, "k", of(col("n", i64)), "1 0; 1 0", "1 0; 1 0"},
	} {
		t.Run(test.name, func(t *testing.T) {
			h := start(t, vfs.NewMem(), tinyLimits)
			rows, want := strings.Split(test.rows, "; "), strings.Split(test.want, "; ")
			columns := append(of(col("k", i64)), test.columns...)
			def := h.create(test.engine, test.orderBy, "", columns...)
			for _, row := range rows {
				h.insert(def, row)
			}
			h.same(h.read(h.Snapshot(), def, true), want...)
			for c := range columns {
				var alone []string
				for _, row := range want {
					alone = append(alone, strings.Fields(row)[c])
				}
				h.same(h.read(h.Snapshot(), def, true, c), alone...)
			}
			h.optimize(def)
			h.same(h.rows(def), want...)

			def = h.create(test.engine, test.orderBy, "", columns...)
			h.insert(def, rows...)
			h.same(slices.Sorted(slices.Values(h.rows(def))), slices.Sorted(slices.Values(want))...)
		})
	}
}

func TestStatesMerge(t *testing.T) {
	h := start(t, vfs.NewMem(), defaultLimits)
	stateType, err := agg.StateType("max", nil, []*column.Type{column.TypeInt64})
	h.must(err)
	call, err := agg.OfState(stateType)
	h.must(err)
	state := func(x int) string {
		a := call.New()
		a.Resize(1)
		h.must(a.Add(nil, []*column.Vector{column.ConstInt(column.TypeInt64, int64(x))}, 1))
		return fmt.Sprintf(`\x%x`, a.AppendState(nil, 0))
	}
	def := h.create(catalog.AggregatingMergeTree, "k", "", col("k", column.TypeInt64), col("s", stateType))
	var first, second, want []string
	for k := range 3 * stateWindow {
		first = append(first, fmt.Sprint(k, " ", state(k%7)))
		greatest := k % 7
		if k%5 != 0 {
			second, greatest = append(second, fmt.Sprint(k, " ", state(3))), max(greatest, 3)
		}
		want = append(want, fmt.Sprint(k, " ", state(greatest)))
	}
	h.insert(def, first...)
	h.insert(def, second...)
	h.same(h.read(h.Snapshot(), def, true), want...)

	// A state that cannot be read fails FINAL, but must not block flushes for good.
	bad := []string{"9999 " + state(1), `9999 \xfffefd`}
	h.insert(def, bad[0])
	h.insert(def, bad[1])
	s := h.Snapshot()
	defer s.Release()
	if _, err := scan(s, def, true); err == nil {
		t.Fatal("FINAL merged a bad state")
	}
	h.optimize(def)
	h.same(h.rows(def), slices.Concat(want, bad)...)
}

func TestNewRulesReachOldParts(t *testing.T) {
	h := start(t, vfs.NewMem(), tinyLimits)
	def := h.create(catalog.AggregatingMergeTree, "k", "", col("k", column.TypeInt64), col("s", column.TypeString), col("n", column.TypeInt64))
	h.insert(def, slices.Repeat([]string{"1 b 1", "1 a 1"}, 100)...)
	h.optimize(def)
	ruledDef := *def
	ruledDef.Columns = slices.Clone(def.Columns)
	ruledDef.Columns[2].Rule = catalog.RuleSum
	h.alter(catalog.Change{Tables: []*catalog.Table{&ruledDef}})
	h.same(h.read(h.Snapshot(), def, true), "1 a 100", "1 b 100")
	h.optimize(def)
	h.same(h.rows(def), "1 a 100", "1 b 100")
}
