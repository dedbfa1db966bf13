package engine

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/pgch/pgch/budget"
	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/engine/system"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/vexec"
)

// explainResult returns the columns of an EXPLAIN.
func explainResult(st *sql.Explain) []column.Field {
	if !st.Estimate {
		return []column.Field{{Name: "QUERY PLAN", Type: column.TypeString}}
	}
	return []column.Field{
		{Name: "database", Type: column.TypeString}, {Name: "table", Type: column.TypeString},
		{Name: "parts", Type: column.TypeUInt64}, {Name: "rows", Type: column.TypeUInt64}, {Name: "marks", Type: column.TypeUInt64},
	}
}

func (x *execution) explainQuery(st *sql.Explain) error {
	if !st.Analyze {
		x.planning.Run = nil // It runs nothing, not even a subquery.
	}
	start := time.Now()
	plan, err := x.plan(st.Query)
	if err != nil {
		return err
	}
	measured, planning := plan.Measured(), time.Since(start)
	if st.Estimate && plan.Veiled {
		return denied("permission denied for EXPLAIN ESTIMATE through a view of what the role may not read")
	} else if st.Estimate {
		return x.estimate(measured.Scans, explainResult(st))
	}
	var totals []string
	if st.Analyze {
		start = time.Now()
		if err := x.run(measured.Root, func(*column.Batch) error { return nil }); err != nil {
			return err
		}
		totals = []string{"Planning Time: " + milliseconds(planning), "Execution Time: " + milliseconds(time.Since(start))}
	}
	lines := measured.Explain(func(step *vexec.Measure) (notes []string) {
		if plan.Veiled { // how many rows a condition leaves would tell of hidden ones
			return nil
		}
		f, failure := x.forecast(step)
		if err = cmp.Or(err, failure); f != nil {
			notes = describeForecast(f)
		}
		if st.Analyze {
			notes = append(notes, describeMeasure(step))
		}
		return notes
	})
	if err != nil {
		return err
	}
	return x.sendText(explainResult(st), append(lines, totals...))
}

// forecast returns nil unless the step scans a relation.
func (x *execution) forecast(step *vexec.Measure) (*vexec.Forecast, error) {
	if scan, ok := step.Input.(*vexec.Scan); ok {
		return scan.Forecast(x.ctx, x.runEnv())
	}
	return nil, nil
}

func describeForecast(f *vexec.Forecast) []string {
	text := fmt.Sprintf("blocks %d/%d, rows %d/%d", f.Read.Blocks, f.All.Blocks, f.Read.Rows, f.All.Rows)
	if f.All.Parts > 0 {
		text = fmt.Sprintf("parts %d/%d, %s", f.Read.Parts, f.All.Parts, text)
	}
	notes := []string{"Reads: " + text}
	if f.Indexes != nil {
		notes = append(notes, fmt.Sprintf("Indexes: %s (blocks %d/%d)", strings.Join(f.Indexes, ", "), f.Read.Blocks, f.Bounded.Blocks))
	}
	return notes
}

func describeMeasure(step *vexec.Measure) string {
	if step.Runs == 0 {
		return "Actual: never run"
	}
	text := fmt.Sprintf("Actual: rows=%d time=%s", step.Rows.Load(), milliseconds(step.Time))
	if _, ok := step.Input.(*vexec.Scan); ok {
		text += fmt.Sprintf(" read=%d", step.Read.Load())
	}
	if bytes := step.Spilled.Load(); bytes > 0 {
		text += " spilled=" + strings.ReplaceAll(budget.Size(bytes).String(), " ", "")
	}
	if step.Runs > 1 {
		text += fmt.Sprintf(" loops=%d", step.Runs)
	}
	return text
}

func milliseconds(d time.Duration) string { return fmt.Sprintf("%.3f ms", 1000*d.Seconds()) }

// estimate sends a row for each table that the plan scans.
func (x *execution) estimate(scans []*vexec.Scan, fields []column.Field) error {
	var tables []uint64
	rows := column.NewBatch(column.FieldTypes(fields))
	for _, scan := range scans {
		stored, ok := scan.From.(vexec.Stored)
		if !ok {
			continue
		}
		f, err := scan.Forecast(x.ctx, x.runEnv())
		if err != nil {
			return err
		}
		row := slices.Index(tables, stored.Table)
		if row < 0 {
			def := x.catalog().Table(catalog.ID(stored.Table))
			rows.Cols[0].PushString(system.Database(def.Schema))
			rows.Cols[1].PushString(def.Name)
			for _, v := range rows.Cols[2:] {
				v.PushInt(0)
			}
			row, tables, rows.Len = rows.Len, append(tables, stored.Table), rows.Len+1
		}
		for i, n := range []int{f.Read.Parts, f.Read.Rows, f.Read.Blocks} {
			rows.Cols[2+i].Ints[row] += int64(n)
		}
	}
	if err := x.sendFields(fields); err != nil || rows.Len == 0 {
		return err
	}
	return x.client.Rows(rows)
}

// runEnv returns what the statement's plans read.
func (x *execution) runEnv() *vexec.Env {
	x.snapshot()
	env := &vexec.Env{Storage: x.storage, Workers: x.options.Threads, Meter: &x.process.Meter, NoSkipIndexes: !x.options.On("use_skip_indexes")}
	if env.Spill = x.spilling(); x.env.Configures {
		env.Workers = 1
	}
	return env
}
