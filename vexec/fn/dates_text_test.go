package fn_test

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec/expr"
	"github.com/pgch/pgch/vexec/fn"
)

func TestTimesPrintAndParseLikePackageTime(t *testing.T) {
	zone, _ := column.LoadZone("America/St_Johns")
	env := fn.Env{ServerZone: zone}
	times := packedTimes(rand.New(rand.NewPCG(7, 8)), column.TypeDateTime, 500, 1e8, 7, 4e8)
	for _, c := range []struct{ suffix, format, layout string }{
		{"", "%F %T%z", "2006-01-02 15:04:05-0700"},
		{"", "%a, %e %b %Y %h:%i:%s %p %z", "Mon, 2 Jan 2006 03:04:05 PM -0700"},
		{"InJodaSyntax", "EEEE d MMMM yyyy HH:mm:ss Z", "Monday 2 January 2006 15:04:05 -0700"},
	} {
		printed := "formatDateTime" + c.suffix + "(a, '" + c.format + "')"
		var results []*column.Vector
		for _, text := range []string{printed, "parseDateTime" + c.suffix + "(" + printed + ", '" + c.format + "')", "parseDateTimeBestEffort(" + printed + ")"} {
			e, batch := bindOver(t, env, text, times)
			v, err := expr.NewEvaluator(e).Eval(batch)
			if err != nil {
				t.Fatalf("%s: %v", text, err)
			}
			results = append(results, v)
		}
		for i := range times.Len {
			unix := times.Int(i)
			if want := time.Unix(unix, 0).In(zone).Format(c.layout); results[0].Str(i) != want || results[1].Int(i) != unix || results[2].Int(i) != unix {
				t.Fatalf("%d, which is %s, printed as %s, which parsed as %d and was guessed as %d", unix, want, results[0].Str(i), results[1].Int(i), results[2].Int(i))
			}
		}
	}
}

func TestTimeWithNoYearIsTheLatestOne(t *testing.T) {
	env := fn.Env{Now: time.Date(2024, 7, 1, 12, 0, 0, 0, time.UTC)}
	for day, want := range map[string]string{"Jan 1": "2024-01-01", "Jul 1": "2024-07-01", "Dec 31": "2023-12-31"} {
		if got := answerOf(env, "toDate(parseDateTimeBestEffort('"+day+" 00:00:00'))", false); got != want {
			t.Errorf("%s is %s, want %s", day, got, want)
		}
	}
}

func TestBadDatesAreErrors(t *testing.T) {
	for text, want := range map[string]sqlerr.Code{
		"makeDate(2024, 13, 1)":                             sqlerr.DatetimeFieldOverflow,
		"makeDate(1960, 1, 1)":                              sqlerr.NumericValueOutOfRange,
		"YYYYMMDDToDate(0)":                                 sqlerr.DatetimeFieldOverflow,
		"changeHour(toDateTime(0), -1)":                     sqlerr.DatetimeFieldOverflow,
		"addYears(toDate('2100-01-01'), 100)":               sqlerr.NumericValueOutOfRange,
		"addDays(toDateTime(0), 9223372036854775807)":       sqlerr.NumericValueOutOfRange,
		"parseDateTimeBestEffort('1960-01-01')":             sqlerr.NumericValueOutOfRange,
		"parseDateTime('2023-02-29', '%F')":                 sqlerr.InvalidDatetimeFormat,
		"parseDateTime('2023|366', '%Y|%j')":                sqlerr.InvalidDatetimeFormat,
		"formatDateTimeInJodaSyntax(toDateTime(0), 'd''x')": sqlerr.InvalidParameterValue,
		"timeSlots(toDateTime(0), 10, 0)":                   sqlerr.InvalidParameterValue,
		"timeSlots(toDateTime(0), 4000000000, 1)":           sqlerr.ProgramLimitExceeded,
		"dateAdd('fortnight', 1, toDate(0))":                sqlerr.InvalidParameterValue,
		"toIntervalNanosecond(1)":                           sqlerr.FeatureNotSupported,
	} {
		if got := answerOf(fn.Env{}, text, false); got != "error "+string(want) {
			t.Errorf("%s is %s, want error %s", text, got, want)
		}
	}
}

// Whatever the text and the format, reading gives a time or NULL, and only the format can be at fault.
func FuzzReadTimes(f *testing.F) {
	f.Add("Tue, 05 Mar 2024 07:08:09.5 +02:00", "%a, %d %b %Y %T.%f %z")
	f.Add("2024-W09-4 7 PM Asia/Tokyo", "xxxx-'W'ww-e h a z")
	f.Add("1709622489123", "yyyyyyyyyyyyyyyyyyyyy")
	f.Fuzz(func(t *testing.T, text, format string) {
		a := column.ConstString(column.TypeString, text)
		run := func(name string, args ...fn.Arg) {
			call, err := fn.Resolve(new(fn.Env), name, append([]fn.Arg{{Type: a.Type}}, args...))
			if err != nil && len(args) > 0 {
				return
			}
			if err == nil {
				err = call.NewKernel()(new(column.Vector), []*column.Vector{a}, 1)
			}
			if err != nil {
				t.Errorf("%s: %v", name, err)
			}
		}
		for name := range strings.FieldsSeq("parseDateTime64BestEffortOrNull parseDateTimeBestEffortUSOrNull toDateOrNull toDateTime64OrNull toTime64OrNull") {
			run(name)
		}
		for _, name := range []string{"parseDateTime64OrNull", "parseDateTime64InJodaSyntaxOrNull"} {
			run(name, fn.Arg{Type: a.Type, Const: column.ConstString(a.Type, format)})
		}
	})
}

func BenchmarkTimesAsText(b *testing.B) {
	times := quarterOfEvents()
	for _, text := range []string{"formatDateTime(a, '%F %T')", "formatDateTime(a, '%e %b %Y')", "toString(a)"} {
		benchmarkOver(b, text, times)
	}
	texts := new(column.Vector)
	for i := range texts.MakeStrings(column.TypeString, times.Len) {
		texts.Strings[i] = time.Unix(times.Int(i), 0).UTC().Format(time.DateTime)
	}
	for _, text := range []string{"parseDateTimeBestEffort(a)", "parseDateTime(a, '%F %T')", "toDateTimeOrNull(a)", "toDateTime(a)"} {
		benchmarkOver(b, text, texts)
	}
}
