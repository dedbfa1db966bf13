package fn

import (
	"math"
	"strings"
	"time"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec/fn/calendar"
)

func init() {
	n, seconds := column.TypeInt64, column.TypeFloat64
	timestamp := mapRows(column.TypeTimestamp, makeTimestamp, n, n, n, n, n, seconds)
	registerFamily(datesCategory,
		Function{Name: "make_date", Signature: "make_date(year, month, day)", parameters: "year month day",
			Description: "The date with those fields. A negative year is BC.",
			Example:     "make_date(2024, 2, 29)", Answer: "2024-02-29", Bind: fixed(mapRows(column.TypeDate, makeDate, n, n, n))},
		Function{Name: "make_time", Signature: "make_time(hour, min, sec)", parameters: "hour min sec",
			Description: "The time of day with those fields.",
			Example:     "make_time(8, 15, 23.5)", Answer: "08:15:23.5", Bind: fixed(mapRows(column.TypeTime, makeTime, n, n, seconds))},
		Function{Name: "make_timestamp", Signature: "make_timestamp(year, month, mday, hour, min, sec)", parameters: "year month mday hour min sec",
			Description: "The timestamp with those fields.",
			Example:     "make_timestamp(2024, 2, 29, 8, 15, 23.5)", Answer: "2024-02-29 08:15:23.5", Bind: fixed(timestamp)},
		Function{Name: "make_timestamptz", Signature: "make_timestamptz(year, month, mday, hour, min, sec [, timezone])", parameters: "year month mday hour min sec timezone",
			Description: "The instant at which the zone's clocks, or else the session's, show those fields.",
			Example:     "make_timestamptz(2024, 2, 29, 9, 0, 0, 'Asia/Tokyo')", Answer: "2024-02-29 00:00:00+00", Bind: rebinding(6, "UTC", inZone(timestamp))},
		Function{Name: "make_interval", Signature: "make_interval([years [, months [, weeks [, days [, hours [, mins [, secs]]]]]]])", parameters: "years months weeks days hours mins secs",
			Description: "The sum of those lengths of time.",
			Example:     "make_interval(0, 1, 2)", Answer: "1 mon 14 days",
			Bind: optional(0, func(types ...*column.Type) *Call { return mapRows(column.TypeInterval, makeInterval, types...) }, n, n, n, n, n, n, seconds)},
		Function{Name: "roundInterval", Signature: "roundInterval(interval, digits)", Description: "Rounds the seconds, as a cast to interval(digits) does.",
			Example: "roundInterval('1.25 s', 1)", Answer: "00:00:01.3",
			Bind: fixed(mapRows(column.TypeInterval, roundInterval, column.TypeInterval, column.TypeInt64))})
}

func roundInterval(args []*column.Vector, row int) (column.Wide, error) {
	months, days, micros := column.SplitInterval(args[0].Wides[row])
	unit := int64(1)
	for range 6 - min(max(args[1].Ints[row], 0), 6) {
		unit *= 10
	}
	rest := micros % unit
	rounded := micros - rest + 2*rest/unit*unit
	if rounded != 0 && rounded < 0 != (micros < 0) {
		return column.Wide{}, sqlerr.New(sqlerr.DatetimeFieldOverflow, "interval out of range")
	}
	return column.MakeInterval(months, days, rounded), nil
}

func makeDate(args []*column.Vector, row int) (int64, error) {
	year, month, day := args[0].Ints[row], args[1].Ints[row], args[2].Ints[row]
	days, ok := calendar.Date(year+int64(flag(year < 0)), month, day)
	if !ok || year == 0 {
		return 0, sqlerr.New(sqlerr.DatetimeFieldOverflow, "date field value out of range: %d-%02d-%02d", year, month, day)
	}
	return days, nil
}

func makeTime(args []*column.Vector, row int) (int64, error) {
	hour, minute, second := args[0].Ints[row], args[1].Ints[row], args[2].Floats[row]
	micros := hour*unitHour.micros + minute*unitMinute.micros + int64(math.RoundToEven(second*column.MicrosPerSecond))
	if uint64(hour) > 24 || uint64(minute) > 59 || !(second >= 0 && second <= 60) || micros > column.MicrosPerDay {
		return 0, sqlerr.New(sqlerr.DatetimeFieldOverflow, "time field value out of range: %d:%02d:%02g", hour, minute, second)
	}
	return micros, nil
}

func makeTimestamp(args []*column.Vector, row int) (int64, error) {
	days, err := makeDate(args, row)
	if err != nil {
		return 0, err
	}
	micros, err := makeTime(args[3:], row)
	if err != nil {
		return 0, err
	}
	return checkedTimestamp(totalMicros(days, micros))
}

var timestampSpan = typeSpan(column.TypeTimestamp)

func checkedTimestamp(micros column.Wide) (int64, error) {
	if !timestampSpan.holds(micros) {
		return 0, outOfRange(column.TypeTimestamp)
	}
	return int64(micros.Lo), nil
}

// inZone reads the result of timestamp in the zone that one more argument names, or else the session's.
func inZone(timestamp *Call) bindFunc {
	return func(env *Env, args []Arg) (*Call, error) {
		fields, zone := min(len(args), len(timestamp.Args)), env.session()
		if !accepts(args[:fields], timestamp.Args...) || len(args) > fields && !accepts(args[fields:], column.TypeString) {
			return nil, nil
		}
		if len(args) > fields {
			name, err := constantText(args[fields], "time zone")
			if err != nil {
				return nil, err
			}
			if zone, err = zoneOrOffset(name); err != nil {
				return nil, err
			}
		}
		return timestamp.then(fromWallClock(column.TypeTimestamp, column.TypeTimestampTZ, zone)).ignoring(args[fields:]...), nil
	}
}

// zoneOrOffset counts a bare offset east, as a timestamp's text does.
func zoneOrOffset(name string) (*time.Location, error) {
	if strings.HasPrefix(name, "+") || strings.HasPrefix(name, "-") {
		if epoch, err := column.ParseConst(column.TypeTimestampTZ, "1970-01-01 00:00:00"+name, column.TextOptions{}); err == nil {
			return time.FixedZone(name, int(-epoch.Int(0)/column.MicrosPerSecond)), nil
		}
	}
	return column.LoadAbbreviationOrZone(name)
}

func makeInterval(args []*column.Vector, row int) (column.Wide, error) {
	var counts [6]int64
	var seconds float64
	for i, arg := range args {
		if i == len(counts) {
			seconds = arg.Floats[row]
		} else if counts[i] = arg.Ints[row]; counts[i] != int64(int32(counts[i])) {
			return column.Wide{}, outOfRange(column.TypeInterval)
		}
	}
	micros, fits := column.WideOfFloat(math.RoundToEven(seconds * column.MicrosPerSecond))
	minutes, _ := column.WideOf(60*counts[4] + counts[5]).Mul(column.WideOf(unitMinute.micros))
	micros, added := micros.Add(minutes)
	if !fits || !added {
		return column.Wide{}, outOfRange(column.TypeInterval)
	}
	return checkedInterval(12*counts[0]+counts[1], 7*counts[2]+counts[3], micros)
}
