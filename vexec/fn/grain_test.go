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
