package fn_test

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/vexec/expr"
	"github.com/pgch/pgch/vexec/expr/exprtest"
	"github.com/pgch/pgch/vexec/fn"
)

func TestClockFunctions(t *testing.T) {
	tokyo, _ := column.LoadZone("Asia/Tokyo")
	env := fn.Env{SessionZone: tokyo, Now: time.Date(2024, 2, 29, 20, 0, 0, 123_756_789, time.UTC)}
	for text, want := range map[string]string{
		"now()":                "2024-03-01 05:00:00.123756+09",
		"now64()":              "2024-03-01 05:00:00.123+09",
		"current_timestamp(3)": "2024-03-01 05:00:00.124+09",
		"localtimestamp":       "2024-03-01 05:00:00.123756",
		"current_date":         "2024-03-01",
		"today()":              "2024-02-29",
	} {
		if got := answerOf(env, text, false); got != want {
			t.Errorf("%s is %s, want %s", text, got, want)
		}
	}
}

// packedTimes returns rows at base plus a random multiple of step, below codes times step.
func packedTimes(r *rand.Rand, t *column.Type, rows int, base, step int64, codes uint32) *column.Vector {
	v := new(column.Vector)
	least := r.Uint32N(2)
	for i := range v.MakePacked(t, rows, base, step, least+codes) {
		v.Codes[i] = least + r.Uint32N(codes)
	}
	v.MinCode = least
	return v
}

// bindOver binds text over one column, a.
func bindOver(t testing.TB, env fn.Env, text string, a *column.Vector) (expr.Expr, *column.Batch) {
	b := exprtest.Binder{Env: env, Batch: column.Batch{Cols: []*column.Vector{a}, Len: a.Len}}
	e, err := b.Bind(text)
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return e, &b.Batch
}

// Batches of every shape and width, in zones with odd offsets, must agree with package time.
func TestCalendarAgainstPackageTime(t *testing.T) {
	day := func(year int, month time.Month, day int) int64 {
		return time.Date(year, month, day, 0, 0, 0, 0, time.UTC).Unix() / column.SecondsPerDay
	}
	models := map[string]func(time.Time) int64{
		"toDate(a)":                 func(at time.Time) int64 { return day(at.Date()) },
		"toMonday(a)":               func(at time.Time) int64 { return day(at.Date()) - int64(at.Weekday()+6)%7 },
		"toStartOfMonth(a)":         func(at time.Time) int64 { return day(at.Year(), at.Month(), 1) },
		"toStartOfQuarter(a)":       func(at time.Time) int64 { return day(at.Year(), (at.Month()-1)/3*3+1, 1) },
		"toYYYYMM(a)":               func(at time.Time) int64 { return int64(at.Year()*100 + int(at.Month())) },
		"toDayOfYear(a)":            func(at time.Time) int64 { return int64(at.YearDay()) },
		"toISOWeek(a)":              func(at time.Time) int64 { _, week := at.ISOWeek(); return int64(week) },
		"toHour(a)":                 func(at time.Time) int64 { return int64(at.Hour()) },
		"extract(minute FROM a)":    func(at time.Time) int64 { return int64(at.Minute()) },
		"toStartOfHour(a)":          func(at time.Time) int64 { return at.Unix() - int64(60*at.Minute()+at.Second()) },
		"toDate(toStartOfDay(a))":   func(at time.Time) int64 { return day(at.Date()) },
		"toDate(toStartOfDay(a)-1)": func(at time.Time) int64 { return day(at.Date()) - 1 },
	}
	r := rand.New(rand.NewPCG(3, 4))
	for _, name := range []string{"UTC", "America/New_York", "Asia/Kathmandu", "Australia/Lord_Howe", "America/Havana"} {
		zone, _ := column.LoadZone(name)
		for range 40 {
			typ := []*column.Type{column.TypeDateTime, column.TypeTimestampTZ}[r.IntN(2)]
			tick, step := column.Pow10[typ.Scale], []int64{1, 900, 3600, 86400}[r.IntN(4)]
			times := packedTimes(r, typ, 1+r.IntN(400), (1e8+r.Int64N(2e9))*tick, step*tick, 1<<r.IntN(13))
			if r.IntN(3) == 0 {
				times = times.Flatten(new(column.Vector))
			}
			for text, model := range models {
				e, batch := bindOver(t, fn.Env{SessionZone: zone, ServerZone: zone}, text, times)
				got, err := expr.NewEvaluator(e).Eval(batch)
				if err != nil {
					t.Fatalf("%s in %s: %v", text, name, err)
				}
				for i := range times.Len {
					if at := time.Unix(times.Int(i)/tick, 0).In(zone); got.Int(i) != model(at) {
						t.Fatalf("%s of %v is %d, want %d", text, at, got.Int(i), model(at))
					}
				}
			}
		}
	}
}

var commonCalendarCalls = []string{"toDate(a)", "toStartOfHour(a)", "toStartOfMonth(a)", "toYYYYMM(a)", "toHour(a)", "date_trunc('day', a)"}

func quarterOfEvents() *column.Vector {
	return packedTimes(rand.New(rand.NewPCG(5, 6)), column.TypeDateTime, column.BlockRows, 1704067200, 1, 90*column.SecondsPerDay)
}

func TestCalendarStaysPacked(t *testing.T) {
	for _, text := range commonCalendarCalls {
		e, batch := bindOver(t, fn.Env{}, text, quarterOfEvents())
		if got, err := expr.NewEvaluator(e).Eval(batch); err != nil || got.Shape != column.Packed {
			t.Errorf("%s is not packed: %v", text, err)
		}
		if monotonic := e.(*expr.Call).Func.Monotonic; monotonic != (text != "toHour(a)") {
			t.Errorf("%s: monotonic is %v", text, monotonic)
		}
	}
}

// benchmarkOver reports the time that text takes for each row of a.
func benchmarkOver(b *testing.B, text string, a *column.Vector) {
	b.Run(text, func(b *testing.B) {
		e, batch := bindOver(b, fn.Env{}, text, a)
		evaluator := expr.NewEvaluator(e)
		for b.Loop() {
			if _, err := evaluator.Eval(batch); err != nil {
				b.Fatal(err)
			}
		}
		b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*a.Len), "ns/row")
	})
}

func BenchmarkCalendar(b *testing.B) {
	for _, text := range commonCalendarCalls {
		benchmarkOver(b, text, quarterOfEvents())
	}
}
