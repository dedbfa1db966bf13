package vexec

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/vexec/expr"
)

func TestJoinMatchesModel(t *testing.T) {
	forSeeds(t, 400, 20000, func(t *testing.T, r *rand.Rand, maxRows int) {
		kind, keys := []JoinKind{Inner, ProbeOuter, BuildOuter, FullOuter, Semi, Anti, Mark, Exists}[r.IntN(8)], r.IntN(3)
		if kind == Mark {
			keys = 1
		}
		types := randomTypes(r, keys)
		probe, build := randomTable(r, types, maxRows), randomTable(r, types, min(maxRows, 1+30000/maxRows, 40))
		for _, segment := range probe.segments { // so that some keys match
			sample := new(column.Batch)
			sample.Gather(segment, []uint32{uint32(r.IntN(segment.Len)), uint32(r.IntN(segment.Len))})
			build.add(sample)
		}
		if r.IntN(10) == 0 {
			build.segments, build.rows = nil, nil
		}
		node := &Join{
			Kind: kind, Probe: probe.scan(), Build: build.scan(), ProbeTypes: probe.types, BuildTypes: build.types,
			ProbeKeys: probe.columns(0, keys), BuildKeys: build.columns(0, keys), Outputs: firstN(keys + 1),
		}
		for range keys {
			node.NullsMatch = append(node.NullsMatch, kind != Mark && r.IntN(3) == 0)
		}
		if kind < Semi {
			node.Outputs = firstN(2 * (keys + 1))
		}
		if kind != Mark && r.IntN(2) == 0 {
			small := func(index int) expr.Expr { return &expr.Column{Index: index, Of: column.TypeInt32} }
			node.Residual = must(expr.Apply(testEnv, "<", small(keys), small(2*keys+1)))
		}
		expectRows(t, Compile(node), joinModel(node, probe.rows, build.rows), false)
	})
}

func joinModel(n *Join, probe, build []row) (out []row) {
	keys := len(n.ProbeKeys)
	nulls, used := make(row, keys+1), make([]bool, len(build))
	unmatchable := func(r row) bool {
		for key, nullsMatch := range n.NullsMatch {
			if r[key] == nil && !nullsMatch {
				return true
			}
		}
		return false
	}
	for _, p := range probe {
		matched, unknown := false, false
		for i, b := range build {
			if unmatchable(p) || unmatchable(b) {
				unknown = true
			} else if slices.Equal(p[:keys], b[:keys]) && (n.Residual == nil || p[keys].(int64) < b[keys].(int64)) {
				if matched, used[i] = true, true; n.Kind < Semi {
					out = append(out, slices.Concat(p, b))
				}
			}
		}
		switch {
		case n.Kind == Mark && !matched && unknown:
			out = append(out, slices.Concat(p, row{nil}))
		case n.Kind == Mark || n.Kind == Exists:
			out = append(out, slices.Concat(p, row{int64(flag(matched))}))
		case n.Kind == Semi && matched, n.Kind == Anti && !matched:
			out = append(out, p)
		case (n.Kind == ProbeOuter || n.Kind == FullOuter) && !matched:
			out = append(out, slices.Concat(p, nulls))
		}
	}
	for i, b := range build {
		if (n.Kind == BuildOuter || n.Kind == FullOuter) && !used[i] {
			out = append(out, slices.Concat(nulls, b))
		}
	}
	return out
}
