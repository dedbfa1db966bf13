package vexec

import (
	"math/rand/v2"
	"testing"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/vexec/expr"
)

func TestBandsKeepAnswers(t *testing.T) {
	forSeeds(t, 100, 0, func(t *testing.T, r *rand.Rand, _ int) {
		typ := randomTypes(r, 1)[0]
		probe, build := randomTable(r, []*column.Type{typ, typ}, 30), randomTable(r, []*column.Type{typ, typ}, 200)
		columns, all := columnsOf(append(probe.types, build.types...)), new(expr.Logic)
		for range 1 + r.IntN(3) {
			l, k := columns[r.IntN(2)], columns[3+r.IntN(2)]
			if r.IntN(3) == 0 {
				l, k = columns[2], columns[5]
			}
			if r.IntN(2) == 0 {
				l, k = k, l
			}
			all.Terms = append(all.Terms, must(expr.Apply(testEnv, []string{"<", "<=", ">", ">="}[r.IntN(4)], l, k)))
		}
		node := Join{
			Kind: []JoinKind{Inner, FullOuter, Semi, Anti}[r.IntN(4)], Probe: probe.scan(), Build: build.scan(),
			ProbeTypes: probe.types, BuildTypes: build.types, Residual: all, Outputs: firstN(3),
		}
		if node.Kind < Semi {
			node.Outputs = firstN(6)
		}
		if r.IntN(2) == 0 {
			node.ProbeKeys = []expr.Expr{must(expr.Apply(testEnv, "%", columns[2], &expr.Const{Value: column.ConstInt(column.TypeInt32, 2)}))}
			node.BuildKeys = node.ProbeKeys
		}
		plain := node
		plain.Residual = &expr.Logic{Or: true, Terms: []expr.Expr{all, all}}
		expectRows(t, Compile(&node), runProgram(t, Compile(&plain), 1), false)
	})
}
