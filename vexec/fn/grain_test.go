package fn_test

import (
	"testing"
	"time"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/vexec/fn"
)

func TestGrainsNestFromWhenTheirZonesAreRegular(t *testing.T) {
	const never, always = 0, 1
	for _, test := range []struct {
		fine, fineZone, coarse, coarseZone string
		sinceYear                          int
	}{
		{"toStartOfHour", "UTC", "toYYYYMM", "UTC", always},
		{"toStartOfHour", "UTC", "toDate", "America/New_York", 1883},
		{"toStartOfHour", "UTC", "toDate", "Asia/Kolkata", never},
		{"toStartOfFifteenMinutes", "UTC", "toDate", "Asia/Kathmandu", 1920},
		{"toStartOfHour", "America/St_Johns", "toDate", "America/St_Johns", 2011},
		{"toStartOfHour", "Australia/Lord_Howe", "toDate", "Australia/Lord_Howe", never},
		{"toStartOfTenMinutes", "UTC", "toStartOfFifteenMinutes", "UTC", never},
		{"toDate", "UTC", "toHour", "UTC", never},
		{"toDate", "UTC", "toMonth", "Europe/London", never},
		{"toMonday", "UTC", "toStartOfMonth", "UTC", never},
		{"toStartOfMonth", "UTC", "toQuarter", "UTC", always},
	} {
		grain := func(name, zone string) fn.Grain {
			args := []fn.Arg{{Type: &column.Type{Kind: column.Instant, Zone: zone}}}
			call, err := fn.Resolve(new(fn.Env), name, args)
			if err != nil {
				t.Fatal(err)
			}
			g, ok := fn.GrainOf(call, args)
			if !ok {
				t.Fatalf("%s has no grain", name)
			}
			return g
		}
		year := never
		if since, ok := grain(test.fine, test.fineZone).Within(grain(test.coarse, test.coarseZone)); ok && since == fn.Always {
			year = always
		} else if ok {
			year = time.Unix(since, 0).UTC().Year()
		}
		if year != test.sinceYear {
			t.Errorf("%v: got %d", test, year)
		}
	}
}

func TestGrainsOfFormatsAndBins(t *testing.T) {
	const day, month = 2 * column.SecondsPerDay, 32 * column.SecondsPerDay // at the most, with room for a change of clocks
	at := fn.Arg{Type: column.TypeTimestampTZ}
	constant := func(v *column.Vector) fn.Arg { return fn.Arg{Type: v.Type, Const: v} }
	format := func(text string) []fn.Arg { return []fn.Arg{at, constant(column.ConstString(column.TypeString, text))} }
	bins := func(stride string, origin int64) []fn.Arg {
		length, err := column.ParseConst(column.TypeInterval, stride, column.TextOptions{})
		if err != nil {
			t.Fatal(err)
		}
		return []fn.Arg{constant(length), at, constant(column.ConstInt(at.Type, origin*column.MicrosPerSecond))}
	}
	for i, test := range []struct {
		name    string
		args    []fn.Arg
		seconds int64
	}{
		{"date", []fn.Arg{at}, day},
		{"formatDateTime", format("%Y %b"), month},
		{"formatDateTime", format("%a"), day},
		{"formatDateTime", format("%F %p"), 3600},
		{"formatDateTime", format("%F%z"), 0},
		{"date_bin", bins("15 minutes", 1800), 900},
		{"date_bin", bins("1 day", 7200), 3600},
		{"date_bin", bins("15 minutes", 60), 0},
		{"date_bin", bins("7 minutes", 0), 0},
		{"date_bin", bins("90 minutes", 0), 0},
	} {
		call, err := fn.Resolve(new(fn.Env), test.name, test.args)
		if err != nil {
			t.Fatal(err)
		}
		if g, ok := fn.GrainOf(call, test.args); ok != (test.seconds > 0) || ok && g.Seconds() != test.seconds {
			t.Errorf("case %d, of %s: got %+v, %v", i, test.name, g, ok)
		}
	}
}
