package fn_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec/expr"
	"github.com/pgch/pgch/vexec/expr/exprtest"
	"github.com/pgch/pgch/vexec/fn"
)

// answerOf returns the value of an expression as text, or "error" and its SQLSTATE.
func answerOf(env fn.Env, text string, spill bool) string {
	b := exprtest.Binder{Env: env, Batch: column.Batch{Len: 1}, Spill: spill}
	e, err := b.Bind(text)
	var v *column.Vector
	if err == nil {
		v, err = expr.NewEvaluator(e).Eval(&b.Batch)
	}
	if err != nil {
		return "error " + string(sqlerr.From(err).Code)
	}
	if strayNull(e.Type(), v, 0) {
		return "a NULL in type " + e.Type().String()
	}
	return exprtest.Text(v, 0, column.TextOptions{Zone: env.SessionZone})
}

// Each line of a file in testdata runs on constants and on columns, which take different paths.
func TestAnswers(t *testing.T) {
	zone, err := column.LoadZone("America/New_York")
	if err != nil {
		t.Fatal(err)
	}
	files, _ := filepath.Glob("testdata/*.txt")
	if len(files) == 0 {
		t.Fatal("there are no files of answers")
	}
	for _, file := range files {
		data, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		env := fn.Env{ClickHouse: strings.HasSuffix(file, "_clickhouse.txt"), SessionZone: zone}
		for line := range strings.SplitSeq(string(data), "\n") {
			if line == "" || line[0] == '#' {
				continue
			}
			text, want, _ := strings.Cut(line, " => ")
			for _, spill := range []bool{false, true} {
				if got := answerOf(env, text, spill); got != want {
					t.Errorf("%s, on columns %v: %s is %s, want %s", file, spill, text, got, want)
				}
			}
		}
	}
}
