package column

import (
	"fmt"
	"math/rand/v2"
	"testing"
)

func TestDateText(t *testing.T) {
	const day = "2024-03-05"
	checkTexts(t, TypeDate, TextOptions{}, map[string]string{
		" 2024-3-5 ": day, "20240305": day, "240305": day, "March 5, 2024": day, "05-Mar-2024": day, "3/5/24": day,
		"2024.065": day, "2024-03-05 24:00": day, "2024-03-05+02": day, "epoch": "1970-01-01",
		"44-03-15": "!22008", "0044-03-15 bc": "0044-03-15 BC", "5874897-12-31": "5874897-12-31", "4714-11-24 BC": "4714-11-24 BC",
		"2023-02-29": "!22008", "0000-01-01": "!22008", "5874898-01-01": "!22008", "13/1/2024": "!22008",
		"": "!22007", "2024-03": "!22007", "2024-034-05": "!22007", "2024-03/05": "!22007", "infinity": "infinity", " -Infinity": "-infinity",
	})
	checkTexts(t, TypeDate16, TextOptions{}, map[string]string{"2149-06-06": "2149-06-06", "2149-06-07": "!22003", "1969-12-31": "!22003",
		"4 March 2024": "2024-03-04", "2024/3/4": "2024-03-04", "03/04/2024": "!22007", "14.03.2024": "!22007", "240314": "!22007"})
}

func TestTimestampTZText(t *testing.T) {
	checkTexts(t, TypeTimestampTZ, TextOptions{Zone: mustLoadZone(t, "America/New_York")}, map[string]string{
		"2024-03-05":                        "2024-03-05 00:00:00-05",
		"2024-03-05T07:08:09.1234567Z":      "2024-03-05 02:08:09.123457-05",
		"2024-03-05 07:08:09.50+05:30":      "2024-03-04 20:38:09.5-05",
		"2024-03-05 07:08 -0800":            "2024-03-05 10:08:00-05",
		"Tue Mar 5 7:08:09 PM 2024 UTC":     "2024-03-05 14:08:09-05",
		"2024-07-05 07:08:09 CET":           "2024-07-05 02:08:09-04",
		"2024-07-05 07:08:09 europe/berlin": "2024-07-05 01:08:09-04",
		"20240305T235960":                   "2024-03-06 00:00:00-05",
		"2024-03-10 02:30:00":               "2024-03-10 03:30:00-04",
		"2024-11-03 01:30:00":               "2024-11-03 01:30:00-05",
		"0044-03-15 12:00 BC":               "0044-03-15 12:00:00-04:56:02 BC",
		"2024-03-05 24:00:01":               "!22008",
		"300000-01-01":                      "!22008",
		"2024-03-05 10:00+16":               "!22009",
		"2024-03-05 10:00 Mars/Olympus":     "!22023",
		"last tuesday":                      "!22007",
	})
	checkTexts(t, &Type{Kind: Timestamp, Scale: 2}, TextOptions{}, map[string]string{
		"2024-03-05 07:08:09.565+02": "2024-03-05 07:08:09.57", "1999-12-31 23:59:59.995": "1999-12-31 23:59:59.99",
		"1700000000": "!22007",
	})
}

func TestDateTimeText(t *testing.T) {
	checkTexts(t, TypeDateTime, TextOptions{}, map[string]string{
		"2024-03-05 07:08:09.999": "2024-03-05 07:08:09+00", "1700000000": "2023-11-14 22:13:20+00", "0": "1970-01-01 00:00:00+00",
		"20240305": "2024-03-05 00:00:00+00", "20240305070809": "2024-03-05 07:08:09+00", "4294967295": "2106-02-07 06:28:15+00",
		"4294967296": "!22003", "1969-12-31 23:59:59": "!22003", "2024": "!22007",
		"03/04/2024 10:00:00": "!22007", "45365": "!22007", "45365.5": "!22007",
	})
	berlin := &Type{Kind: Instant, Scale: 3, Zone: "Europe/Berlin"}
	checkTexts(t, berlin, TextOptions{}, map[string]string{
		"2024-10-27 02:30:00": "2024-10-27 00:30:00+00", "2024-03-31 02:30:00": "2024-03-31 00:30:00+00",
		"1700000000123": "2023-11-14 22:13:20.123+00", "-100000000.25": "1966-10-31 14:13:19.75+00",
	})
	checkTexts(t, berlin, TextOptions{ClickHouse: true}, map[string]string{"2024-07-01T00:00:00.1Z": "2024-07-01 02:00:00.100"})
	checkTexts(t, &Type{Kind: Instant, Scale: 9}, TextOptions{}, map[string]string{
		"2262-04-11 23:47:16.854775807": "2262-04-11 23:47:16.854775807+00", "2262-04-11 23:47:16.854775808": "!22008",
	})
}

func TestISOFastPathMatchesTheScanner(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	opts := TextOptions{Zone: mustLoadZone(t, "Europe/Berlin")}
	for _, typ := range []*Type{TypeDateTime, TypeTimestampTZ, TypeTimestamp} {
		p := newTimeParser(typ, opts) // kept, so that it has a last date
		for range 10000 {
			b := fmt.Appendf(nil, "%d-%02d-%02d %02d:%02d:%02d%s%s", 2023+r.IntN(2), r.IntN(4), 27+r.IntN(5), r.IntN(25), r.IntN(61),
				r.IntN(61), []string{"", ".5", ".9999999"}[r.IntN(3)], []string{"", "Z", "-03", "+0530", "+99"}[r.IntN(5)])
			if r.IntN(4) == 0 {
				b[r.IntN(len(b))] = "/:0-"[r.IntN(4)]
			}
			got, err := p.parseTime(string(b))
			if want, wantErr := p.parseAnyTime(string(b)); got != want || (err == nil) != (wantErr == nil) {
				t.Fatalf("%q as %v is %d, %v; want %d, %v", b, typ, got, err, want, wantErr)
			}
		}
	}
}
