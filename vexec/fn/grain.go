package fn

import (
	"math"
	"time"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/vexec/fn/timetext"
)

// Grain describes a call that has one value for all the times in a unit of the
// clock or the calendar, such as toStartOfHour or toYYYYMM.
type Grain struct {
	// Arg is the place of the time among the call's arguments.
	Arg int
	// Starts says that the value is the unit's start, as a date or a time.
	Starts bool
	// Zone is where the units lie. It is nil if the argument is no instant.
	Zone *time.Location
	// ResultZone is where a start that is an instant has its date.
	ResultZone *time.Location
	unit       timeUnit
}

var (
	startGrains = map[string]timeUnit{
		"toStartOfMinute": unitMinute, "toStartOfFiveMinutes": unitMinute.times(5), "toStartOfTenMinutes": unitMinute.times(10),
		"toStartOfFifteenMinutes": unitMinute.times(15), "timeSlot": unitMinute.times(30), "toStartOfHour": unitHour, "toStartOfDay": unitDay, "toDate": unitDay,
		"toDate32": unitDay, "toMonday": unitWeek, "toStartOfMonth": unitMonth, "toStartOfQuarter": unitQuarter, "toStartOfYear": unitYear,
	}
	// fieldGrains has the functions that read a field, and then the fields of extract.
	fieldGrains = map[string]timeUnit{
		"toMinute": unitMinute, "toHour": unitHour, "toDayOfMonth": unitDay, "toDayOfYear": unitDay, "toDayOfWeek": unitDay,
		"toYYYYMMDD": unitDay, "toStartOfWeek": unitDay, "toISOWeek": unitWeek, "toISOYear": unitWeek, "toMonth": unitMonth,
		"toYYYYMM": unitMonth, "toLastDayOfMonth": unitMonth, "toQuarter": unitQuarter, "toYear": unitYear,
		"toWeek": unitDay, "toYearWeek": unitDay, "toLastDayOfWeek": unitDay, "toRelativeDayNum": unitDay, "toRelativeWeekNum": unitWeek,
		"toStartOfISOYear": unitWeek, "toRelativeMonthNum": unitMonth, "toDaysInMonth": unitMonth, "monthName": unitMonth,

		"minute": unitMinute, "hour": unitHour, "day": unitDay, "doy": unitDay, "dow": unitDay, "isodow": unitDay, "week": unitWeek,
		"isoyear": unitWeek, "month": unitMonth, "quarter": unitQuarter, "year": unitYear, "decade": unitYear, "century": unitYear,
	}
)

// GrainOf returns the grain of a call on one date or time and constants, if it has one.
func GrainOf(call *Call, args []Arg) (g Grain, ok bool) {
	switch call.Name {
	case "date_trunc", "dateTrunc", "extract", "date_part", "date_bin":
		g.Arg = 1
	}
	if len(args) <= g.Arg || !isTemporal(args[g.Arg].Type) {
		return g, false
	}
	for i, arg := range args {
		if i != g.Arg && !arg.known() {
			return g, false
		}
	}
	env := &Env{SessionZone: call.Meaning.SessionZone, ServerZone: call.Meaning.ServerZone}
	t, rest := args[g.Arg].Type, args[g.Arg+1:]
	if len(rest) > 0 && (rest[0].Type.IsNumber() || rest[0].Type.Kind == column.Interval || call.Name == "formatDateTime") {
		rest = rest[1:] // a mode, an interval or a format
	}
	z, _ := zoningOf(env, t, rest)
	switch call.Name {
	case "formatDateTime":
		g.unit, ok = grainOfFormat(args[1])
	case "date_bin":
		g.unit, g.Starts, ok = grainOfBins(args[0], t, rest)
		z.zone = time.UTC
	case CastName, "date":
		if g.unit, g.Starts, ok = unitDay, true, call.Result.Kind == column.Date; !call.Result.Narrow {
			z.zone = env.session()
		}
	case "date_trunc", "dateTrunc":
		u, err := unitOf(args[0])
		if g.unit, g.Starts, ok = u, true, err == nil; call.Name == "date_trunc" {
			// A zone that is named may be read as an abbreviation.
			z.zone, ok = env.session(), ok && len(rest) == 0
		}
	case "extract", "date_part":
		name, _ := unitName(args[0])
		g.unit, ok = fieldGrains[name]
		z.zone = env.session()
	case "toStartOfInterval":
		u, count, err := unitOfInterval(args[1])
		// Runs of hours start again each day, and runs of minutes follow no zone.
		if g.unit, g.Starts, ok = u, count == 1, err == nil; ok && count > 1 && u.micros != 0 && u != unitHour {
			g.unit, g.Starts, z.zone = u.times(count), true, time.UTC
		}
	default:
		if g.unit, g.Starts = startGrains[call.Name]; !g.Starts {
			g.unit = fieldGrains[call.Name]
		}
		if ok = g.unit != (timeUnit{}); g.unit.followsUTC() {
			z.zone = time.UTC
		}
	}
	if g.ResultZone = z.zone; t.Kind == column.Instant {
		g.Zone = z.zone
	}
	// Only whole seconds that divide an hour fit both the clock and the calendar.
	if step := g.unit.micros; step != 0 {
		ok = ok && t.Kind != column.Date && step%column.MicrosPerSecond == 0 && unitHour.micros%step == 0
	}
	return g, ok && z.zone != nil
}

// grainOfFormat returns the longest unit within which a format prints one text.
func grainOfFormat(format Arg) (u timeUnit, ok bool) {
	text, ok := knownText(format)
	p, err := timetext.ParseMySQL(text)
	if !ok || err != nil {
		return u, false
	}
	u, ok = fieldGrains[p.FinestUnit()]
	return u, ok
}

// grainOfBins returns a unit of UTC's clock on whose edges all of date_bin's bins start, and whether the bins are those units.
func grainOfBins(stride Arg, t *column.Type, origin []Arg) (u timeUnit, starts, ok bool) {
	if stride.Const.Type.Kind != column.Interval || len(origin) != 1 || origin[0].Const.Type.Kind != t.Kind || !hasClock(t) {
		return u, false, false
	}
	micros, err := strideOf(stride.Const.Wide(0))
	if err != nil || micros%column.MicrosPerSecond != 0 {
		return u, false, false
	}
	seconds := min(micros/column.MicrosPerSecond, secondsPerHour)
	u = unitSecond.times(seconds)
	return u, u.micros == micros, micros%u.micros == 0 && origin[0].Const.Int(0)%u.ticks(origin[0].Const.Type.Scale) == 0
}

// Seconds returns at least the length of any one unit.
func (g Grain) Seconds() int64 {
	if g.unit.micros != 0 {
		return g.unit.micros / column.MicrosPerSecond
	}
	return (g.unit.days + 31*g.unit.months + 1) * column.SecondsPerDay
}

// Always is the start of a span of time that has none.
const Always = math.MinInt64

// Within reports whether each unit of g lies in one unit of coarse, and the units
// follow one another in order. Since zones have changed their clocks by odd amounts,
// that holds only from the Unix time since on, which may be Always.
func (g Grain) Within(coarse Grain) (since int64, ok bool) {
	fine, wide := g.unit, coarse.unit
	switch {
	case fine.micros != 0:
		ok = wide.micros%fine.micros == 0
	case wide.micros != 0 || g.Zone.String() != coarse.Zone.String():
	case fine.months != 0:
		ok = wide.months != 0 && wide.months%fine.months == 0 && (wide.origin-fine.origin)%fine.months == 0
	default:
		ok = fine.days == 1 || fine == wide
	}
	if !ok || g.Zone == nil {
		return Always, ok
	}
	step := max(fine.micros/column.MicrosPerSecond, 1)
	_, phase := endOfRules.In(g.Zone).Zone()
	since = max(regularSince(g.Zone, step, phase), regularSince(coarse.Zone, step, phase))
	return since, since < endOfRules.AddDate(-2, 0, 0).Unix()
}

// endOfRules lies where zones' changes follow one yearly rule.
var endOfRules = time.Date(2042, 1, 1, 0, 0, 0, 0, time.UTC)

// regularSince returns a time from which a zone's offsets differ from phase by whole
// steps, change only between steps, and never take the date back.
func regularSince(zone *time.Location, step int64, phase int) int64 {
	for at := endOfRules.In(zone); ; {
		_, offset := at.Zone()
		if int64(offset-phase)%step != 0 {
			return at.Unix() + 1
		}
		start, _ := at.ZoneBounds()
		if start.IsZero() {
			return Always
		}
		at = start.Add(-time.Second)
		_, before := at.Zone()
		last, _ := column.FloorDiv(at.Unix()+int64(before), column.SecondsPerDay)
		next, _ := column.FloorDiv(start.Unix()+int64(offset), column.SecondsPerDay)
		if before != offset && (start.Unix()+int64(phase))%step != 0 || next < last {
			return start.Unix() + column.SecondsPerDay
		}
	}
}
