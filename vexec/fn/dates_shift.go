package fn

import (
	"time"

	"github.com/pgch/pgch/column"
)

func init() {
	for _, f := range []struct {
		unit           timeUnit
		later, earlier string
	}{
		{unitSecond, "2024-02-29 13:47:21+00", "2024-02-29 13:47:19+00"},
		{unitMinute, "2024-02-29 13:48:20+00", "2024-02-29 13:46:20+00"},
		{unitHour, "2024-02-29 14:47:20+00", "2024-02-29 12:47:20+00"},
		{unitDay, "2024-03-01 13:47:20+00", "2024-02-28 13:47:20+00"},
		{unitWeek, "2024-03-07 13:47:20+00", "2024-02-22 13:47:20+00"},
		{unitMonth, "2024-03-29 13:47:20+00", "2024-01-29 13:47:20+00"},
		{unitQuarter, "2024-05-29 13:47:20+00", "2023-11-29 13:47:20+00"},
		{unitYear, "2025-02-28 13:47:20+00", "2023-02-28 13:47:20+00"},
	} {
		f.unit.registerShift("add", opAdd, "later", f.later)
		f.unit.registerShift("subtract", opSubtract, "earlier", f.earlier)
	}
}

func (u timeUnit) registerShift(verb string, op operator, direction, answer string) {
	name := verb + u.title() + "s"
	Register(Function{Name: name, Signature: name + "(time, integer)",
		Description: "The date or time so many " + u.name + "s " + direction + ".",
		Example:     name + "(" + exampleTime + ", 1)", Answer: answer, Bind: inClickHouse(u.bindShift(op))})
}

// bindShift keeps the type, except that a date moved by less than days becomes a time.
func (u timeUnit) bindShift(op operator) bindFunc {
	return func(env *Env, args []Arg) (*Call, error) {
		if len(args) != 2 || timeType(args[0]) == nil || !accepts(args[1:], column.TypeInt64) {
			return nil, nil
		}
		from := timeType(args[0])
		to := from
		if from.Kind == column.Date && u.micros != 0 {
			to = &column.Type{Kind: column.Instant, Narrow: from.Narrow, Scale: 3 * int(flag(!from.Narrow))}
		}
		start, err := convert(env, from, to)
		if err != nil {
			return nil, err
		}
		zone := time.UTC
		if to.Kind == column.Instant {
			zone = env.zoneOf(to)
		}
		return addInterval(op, to, zone).after(start, map1(column.TypeInt64, column.TypeInterval, u.interval)).costly().overInfinity(), nil
	}
}
