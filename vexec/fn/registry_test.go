package fn_test

import (
	"strings"
	"testing"
	"time"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec/fn"
)

// oneOfEachType has a type for every Kind and for every variant that changes how values are held.
var oneOfEachType = []*column.Type{
	column.TypeUnknown, column.TypeBool, column.TypeInt8, column.TypeInt32, column.TypeInt64, column.TypeUInt8, column.TypeUInt64,
	column.TypeInt128, column.TypeFloat32, column.TypeFloat64, column.DecimalType(10, 2), column.DecimalType(38, 20), column.TypeNumeric,
	column.TypeString, {Kind: column.VarChar, Length: 50}, {Kind: column.Char, Length: 50}, {Kind: column.FixedString, Length: 50}, column.TypeBytea,
	{Kind: column.Enum, Labels: []column.EnumLabel{{Name: "x", Value: 0}}}, column.TypeDate, column.TypeDate16, column.TypeDateTime,
	{Kind: column.Instant, Scale: 9, Zone: "Asia/Tokyo"}, column.TypeTimestampTZ, column.TypeTimestamp, column.TypeInterval, column.TypeUUID,
	{Kind: column.State, Function: "count"},
}

func TestEveryFunctionIsDocumented(t *testing.T) {
	for _, name := range fn.Names() {
		if f, _ := fn.Lookup(strings.ToUpper(name)); f.Signature == "" || f.Description == "" || f.Example == "" {
			t.Errorf("%s lacks a signature, description or example", name)
		}
	}
}

func TestWrongCallsGetHints(t *testing.T) {
	for name, want := range map[string]string{"toStrng": `"toString"`, "ceilling": `"ceiling"`, "abs": "abs(number)"} {
		_, err := fn.Resolve(new(fn.Env), name, []fn.Arg{{Type: column.TypeUUID}})
		if e := sqlerr.From(err); e.Code != sqlerr.UndefinedFunction || !strings.Contains(e.Hint, want) {
			t.Errorf("%s: got %s with hint %q, want a hint with %s", name, e.Code, e.Hint, want)
		}
	}
}

func TestExamples(t *testing.T) {
	// Types are read by the planner, which lies above this package. The examples name just one.
	typeNamed := func(string) (*column.Type, error) { return column.TypeFloat64, nil }
	macro := func(string) (string, error) { return "1", nil }
	for _, name := range fn.Names() {
		f, _ := fn.Lookup(name)
		if got := answerOf(fn.Env{Now: time.Unix(1e9, 0), TypeNamed: typeNamed, Macro: macro}, f.Example, false); got != f.Answer {
			t.Errorf("%s is %s, want %s", f.Example, got, f.Answer)
		}
	}
}
