package fn

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

func init() {
	float, text := column.TypeFloat64, column.TypeString
	registerFamily(otherCategory,
		Function{Name: "formatReadableTimeDelta", Signature: "formatReadableTimeDelta(seconds[, largest unit[, smallest unit]])",
			Description: "A length of time in words. A month has 30.5 days and a year 365.",
			Example:     "formatReadableTimeDelta(3661)", Answer: "1 hour, 1 minute and 1 second",
			Bind: fixed(writeText(writeTimeDelta, float).costly(), writeText(writeTimeDelta, float, text), writeText(writeTimeDelta, float, text, text))},
		Function{Name: "parseTimeDelta", Signature: "parseTimeDelta(string)", Description: "The seconds in some numbers with units of time.",
			Example: "parseTimeDelta('1h 30min')", Answer: "5400", Bind: fixed(map1(text, float, readTimeDelta))})
}

// deltaUnit is a unit of a length of time.
type deltaUnit struct {
	plural  string
	seconds float64
	short   []string
}

var deltaUnits = []deltaUnit{
	{"years", 365 * column.SecondsPerDay, []string{"yr", "y"}},
	{"months", 30.5 * column.SecondsPerDay, []string{"mo"}},
	{"days", column.SecondsPerDay, []string{"d"}},
	{"hours", 3600, []string{"hr", "h"}},
	{"minutes", 60, []string{"min", "m"}},
	{"seconds", 1, []string{"sec", "s"}},
	{"milliseconds", 1e-3, []string{"millisec", "ms"}},
	{"microseconds", 1e-6, []string{"microsec", "us", "μs", "µs"}},
	{"nanoseconds", 1e-9, []string{"nanosec", "nsec", "ns"}},
	{"weeks", 7 * column.SecondsPerDay, []string{"w"}}, // read, but never written
}

// Places in deltaUnits.
const (
	deltaSeconds     = 5
	deltaNanoseconds = 8
)

// deltaJoints follow a part that has none, one or more after it.
var deltaJoints = [...]string{"", " and ", ", "}

func (u deltaUnit) singular() string { return u.plural[:len(u.plural)-1] }

// deltaRange returns the places of the largest and the smallest unit that a row is to be written in.
func deltaRange(names []*column.Vector, row int) (first, last int, _ error) {
	places := [2]int{0, -1}
	for i, v := range names {
		if name := v.Strings[row]; name != "" {
			if places[i] = slices.IndexFunc(deltaUnits[:deltaNanoseconds+1], func(u deltaUnit) bool { return u.plural == name }); places[i] < 0 {
				return 0, 0, sqlerr.New(sqlerr.InvalidParameterValue, "unknown unit of time %q", column.Excerpt(name)).
					WithHint("The units are years, months, days, hours, minutes, seconds, milliseconds, microseconds and nanoseconds.")
			}
		}
	}
	switch first, last = places[0], places[1]; {
	case last < 0 && first > deltaSeconds:
		return first, deltaNanoseconds, nil
	case last < 0:
		return first, deltaSeconds, nil
	case last < first:
		return 0, 0, sqlerr.New(sqlerr.InvalidParameterValue, "the smallest unit is larger than the largest")
	}
	return first, last, nil
}

func writeTimeDelta(text []byte, args []*column.Vector, row int) ([]byte, error) {
	first, last, err := deltaRange(args[1:], row)
	x := args[0].Floats[row]
	if err != nil || !isFinite(x) {
		return appendPlaces(text, x, 0), err
	}
	if x < 0 {
		text = append(text, '-')
	}
	var counts [deltaNanoseconds + 1]float64
	rest, fraction := math.Modf(math.Abs(x))
	parts, perSecond := 0, 1.0
	for i := first; i <= last; i++ {
		if i > deltaSeconds && perSecond == 1 {
			perSecond = 1e9
			rest = rest*perSecond + math.Round(fraction*perSecond)
		}
		size := math.Round(deltaUnits[i].seconds * perSecond)
		counts[i] = math.Floor(rest / size)
		rest = max(rest-counts[i]*size, 0)
		parts += int(flag(counts[i] > 0))
	}
	switch hasSeconds := first <= deltaSeconds && deltaSeconds <= last; {
	case parts == 0 && !hasSeconds:
		return append(append(text, "0 "...), deltaUnits[last].plural...), nil
	case hasSeconds && math.Abs(x) < 1:
		text = append(append(text, "0 seconds"...), deltaJoints[min(parts, 2)]...)
	}
	for i, count := range counts {
		if count == 0 {
			continue
		}
		if text = append(append(appendPlaces(text, count, 0), ' '), deltaUnits[i].singular()...); count != 1 {
			text = append(text, 's')
		}
		parts--
		text = append(text, deltaJoints[min(parts, 2)]...)
	}
	return text, nil
}

func readTimeDelta(s string) (seconds float64, _ error) {
	const separators = " ;-+,:"
	for rest := strings.TrimLeft(s, " "); ; {
		afterNumber := strings.TrimLeft(rest, "0123456789.")
		count, err := strconv.ParseFloat(rest[:len(rest)-len(afterNumber)], 64)
		rest = strings.TrimLeft(afterNumber, " ")
		name := rest
		if end := strings.IndexAny(rest, separators+"0123456789"); end >= 0 {
			name = rest[:end]
		}
		unit := slices.IndexFunc(deltaUnits, func(u deltaUnit) bool {
			return name == u.plural || name == u.singular() || slices.Contains(u.short, name)
		})
		if err != nil || unit < 0 {
			return 0, sqlerr.New(sqlerr.InvalidDatetimeFormat, "invalid length of time: %q", column.Excerpt(s)).WithHint("Write numbers with units, such as '1h 30min'.")
		}
		seconds += count * deltaUnits[unit].seconds
		if rest = strings.TrimLeft(rest[len(name):], separators); rest == "" {
			return seconds, nil
		}
	}
}
