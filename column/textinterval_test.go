package column

import "testing"

func TestIntervalText(t *testing.T) {
	checkTexts(t, TypeInterval, TextOptions{}, map[string]string{
		"0": "00:00:00", "90 min": "01:30:00", "3h20m": "03:20:00", "1500 ms": "00:00:01.5", "100:00": "100:00:00",
		"1:2.5": "00:01:02.5", "1.5 days": "1 day 12:00:00", "1.75 months": "1 mon 22 days 12:00:00", "1.5 years": "1 year 6 mons",
		"@ 2 weeks ago": "-14 days", "1 month - 1 day": "1 mon -1 days", "-1 +2:03": "-1 days +02:03:00", "-1-6": "-1 years -6 mons",
		"P1Y2M3DT4H": "1 year 2 mons 3 days 04:00:00", "P0001-02-03T04:05:06": "1 year 2 mons 3 days 04:05:06", "PT-1.5S": "-00:00:01.5",
		"": "!22007", "1 fortnight": "!22007", "1 day 1 day": "!22007", "1 2": "!22007", "P1": "!22007",
		"1:60": "!22015", "2147483648 days": "!22015", "9223372036854775807 us 1 s": "!22015",
	})
}
