package fn

import (
	"testing"
	"time"

	"github.com/pgch/pgch/column"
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
		grain := func(name, zone string) Grain {
			args := []Arg{{Type: &column.Type{Kind: column.Instant, Zone: zone}}}
			call, err := Resolve(new(Env), name, args)
			if err != nil {
				t.Fatal(err)
			}
			g, ok := GrainOf(call, args)
			if !ok {
				t.Fatalf("%s has no grain", name)
			}
			return g
		}
		year := never
		if since, ok := grain(test.fine, test.fineZone).Within(grain(test.coarse, test.coarseZone)); ok && since == Always {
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
	at := Arg{Type: column.TypeTimestampTZ}
	constant := func(v *column.Vector) Arg { return Arg{Type: v.Type, Const: v} }
	format := func(text string) []Arg { return []Arg{at, constant(column.ConstString(column.TypeString, text))} }
	bins := func(stride string, origin int64) []Arg {
		length, err := column.ParseConst(column.TypeInterval, stride, column.TextOptions{})
		if err != nil {
			t.Fatal(err)
		}
		return []Arg{constant(length), at, constant(column.ConstInt(at.Type, origin*column.MicrosPerSecond))}
	}
	for i, test := range []struct {
		name    string
		args    []Arg
		seconds int64
	}{
		{"date", []Arg{at}, Grain{unit: unitDay}.Seconds()},
		{"formatDateTime", format("%Y %b"), Grain{unit: unitMonth}.Seconds()},
		{"formatDateTime", format("%a"), Grain{unit: unitDay}.Seconds()},
		{"formatDateTime", format("%F %p"), 3600},
		{"formatDateTime", format("%F%z"), 0},
		{"date_bin", bins("15 minutes", 1800), 900},
		{"date_bin", bins("1 day", 7200), 3600},
		{"date_bin", bins("15 minutes", 60), 0},
		{"date_bin", bins("7 minutes", 0), 0},
		{"date_bin", bins("90 minutes", 0), 0},
	} {
		call, err := Resolve(new(Env), test.name, test.args)
		if err != nil {
			t.Fatal(err)
		}
		if g, ok := GrainOf(call, test.args); ok != (test.seconds > 0) || ok && g.Seconds() != test.seconds {
			t.Errorf("case %d, of %s: got %+v, %v", i, test.name, g, ok)
		}
	}
}
