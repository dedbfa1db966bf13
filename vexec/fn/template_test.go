package fn_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/vexec/expr"
	"github.com/pgch/pgch/vexec/fn"
)

func TestTemplatesReadWhatTheyWrite(t *testing.T) {
	zone, _ := column.LoadZone("Australia/Lord_Howe")
	times := packedTimes(rand.New(rand.NewPCG(1, 2)), column.TypeTimestampTZ, 2000, 0, 1_000_003, 1<<31)
	for _, test := range []string{
		"to_timestamp(to_char(a, '%[1]s'), '%[1]s') = a|YYYYMMDDHH24MISS.US TZH:TZM",
		"to_timestamp(to_char(a, '%[1]s'), '%[1]s') = a|Dy, FMDDth Month YY HH12:MI:SS.FF6 p.m. TZH TZM",
		"to_date(to_char(a, '%[1]s'), '%[1]s') = a::date|IYYY-\"W\"IW-ID",
		"to_date(to_char(a, '%[1]s'), '%[1]s') = a::date|J",
		"to_number(to_char(-extract(epoch FROM a), '%[1]s'), '%[1]s') = -extract(epoch FROM a)|9G999G999G999D999999PR",
	} {
		form, template, _ := strings.Cut(test, "|")
		e, batch := bindOver(t, fn.Env{SessionZone: zone}, fmt.Sprintf(form, template), times)
		same, err := expr.NewEvaluator(e).Eval(batch)
		for row := range times.Len {
			if err != nil || same.Int(row) != 1 {
				t.Fatalf("%s loses %d: %v", template, times.Int(row), err)
			}
		}
	}
}

// Whatever a template, pattern or text holds, the answer is a value or an error of the user's.
func FuzzTemplates(f *testing.F) {
	for _, seed := range [][2]string{
		{"FMS9G990D99th", "+1,234.5"}, {`Y,YYY "x\"" FMMonth DDth HH:MI pm TZH`, "2,024 x May 3rd"}, {"9.9EEEE", "-"}, {"FM.V9RN", "<1>"},
		{"%1$-*2$I%%", "4"}, {`(?<=(a))\m(b)\1#"%`, `\u00e9"a".b`},
	} {
		f.Add(seed[0], seed[1])
	}
	f.Fuzz(func(t *testing.T, template, text string) {
		if strings.Contains(template+text, "\x00") || len(template) > 200 || strings.Contains(template+text, "000000") {
			return
		}
		for _, call := range []string{
			"to_char(-0.05, $1)", "to_char(12345.678::float8, $1)", "to_char('NaN'::numeric, $1)", "to_number($2, $1)",
			"to_char('0044-03-15 BC'::timestamptz, $1)", "to_char('-13 mons -1:02'::interval, $1)", "to_timestamp($2, $1)",
			"format(left($1, 7), $2, 3)", "regexp_replace($2, $1, $2, 'g')", "substring($2, $1, '#')", "parse_ident($2)", "unistr($2)", "decode($2, 'escape')",
		} {
			quote := func(s string) string { return "'" + strings.ReplaceAll(s, "'", "''") + "'::text" }
			if got := answerOf(fn.Env{}, strings.NewReplacer("$1", quote(template), "$2", quote(text)).Replace(call), true); got == "error XX000" {
				t.Errorf("%s fails inside", call)
			}
		}
	})
}

func BenchmarkTemplates(b *testing.B) {
	for _, text := range []string{"to_char(a, 'YYYY-MM')", "to_char(a, 'YYYY-MM-DD HH24:MI:SS')", "to_char(extract(epoch FROM a), 'FM9,999,999,990.00')"} {
		benchmarkOver(b, text, quarterOfEvents())
	}
}
