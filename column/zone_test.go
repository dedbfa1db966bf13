package column

import (
	"math/rand/v2"
	"testing"
	"time"
)

func mustLoadZone(t testing.TB, name string) *time.Location {
	t.Helper()
	zone, err := LoadZone(name)
	if err != nil {
		t.Fatal(err)
	}
	return zone
}

func TestLoadZone(t *testing.T) {
	for name, hours := range map[string]float64{
		"UTC": 0, "utc": 0, "asia/kolkata": 5.5, "AMERICA/NEW_YORK": -5, "etc/gmt+2": -2, "America/Port-au-Prince": -5,
		"PST": -8, "UTC+3": -3, "-05:30": 5.5,
		"europe/isle_of_man": 0, "antarctica/mcmurdo": 13, "AFRICA/DAR_ES_SALAAM": 3, "australia/nsw": 11, "gb-eire": 0,
	} {
		clock := ZoneClock{Zone: mustLoadZone(t, name)}
		if got := clock.Offset(1700000000); got != int64(hours*3600) {
			t.Errorf("%s is %d seconds ahead, want %v hours", name, got, hours)
		}
	}
	for _, name := range []string{"", "Local", "Mars/Olympus", "Europe", "../UTC"} {
		if _, err := LoadZone(name); err == nil {
			t.Errorf("%q is a zone", name)
		}
	}
}

func TestZoneClockMatchesPackageTime(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for _, name := range []string{"Europe/Berlin", "America/Sao_Paulo", "Australia/Lord_Howe", "Pacific/Apia"} {
		clock := ZoneClock{Zone: mustLoadZone(t, name)}
		for unix := int64(-3e9); unix < 5e9; unix += r.Int64N(2 * SecondsPerDay) {
			_, want := time.Unix(unix, 0).In(clock.Zone).Zone()
			offset := clock.Offset(unix)
			if earlier, later := clock.Candidates(unix + offset); offset != int64(want) || earlier != unix && later != unix {
				t.Fatalf("%s at %d: offset %d, want %d; back to %d or %d", name, unix, offset, want, earlier, later)
			}
		}
	}
}
