package fn

import (
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/vexec/fn/calendar"
)

func init() {
	registerFamily(datesCategory,
		Function{Name: "toWeek", Aliases: []string{"week"}, Signature: "toWeek(time [, mode [, zone]])",
			Description: "The week of the year. Modes 0 to 7 are MySQL's, and in 8 and 9 week 1 holds 1 January. Odd modes start on Monday.",
			Example:     "toWeek(" + exampleTime + ", 3)", Answer: "9", Bind: byWeekMode(column.TypeUInt8, false, weekMode.week)},
		Function{Name: "toYearWeek", Aliases: []string{"yearweek"}, Signature: "toYearWeek(time [, mode [, zone]])",
			Description: "The year that a week belongs to and its number, as one number. The modes are toWeek's.",
			Example:     "toYearWeek(toDate('2021-01-01'), 3)", Answer: "202053", Bind: byWeekMode(column.TypeUInt32, true, weekMode.yearWeek)},
		Function{Name: "toStartOfWeek", Signature: "toStartOfWeek(time [, mode [, zone]])",
			Description: "Rounds down to Sunday or, if the mode is odd, to Monday.",
			Example:     "toStartOfWeek(" + exampleTime + ")", Answer: "2024-02-25", Bind: func(env *Env, args []Arg) (*Call, error) {
				return withMode(env, args, lastWeekMode, func(mode int) bindFunc { return onCalendar(weekMode(mode).unit().start) })
			}},
		Function{Name: "toLastDayOfWeek", Signature: "toLastDayOfWeek(time [, mode [, zone]])",
			Description: "Rounds up to Saturday or, if the mode is odd, to Sunday.",
			Example:     "toLastDayOfWeek(" + exampleTime + ")", Answer: "2024-03-02",
			Bind: byWeekMode(column.TypeDate16, true, func(m weekMode, day int64) int64 { return m.firstDay(day) + 6 })},
		Function{Name: "toStartOfISOYear", Signature: "toStartOfISOYear(time [, zone])", Description: "Rounds down to the Monday of ISO week 1.",
			Example: "toStartOfISOYear(toDate('2021-01-03'))", Answer: "2019-12-30",
			Bind: dateField{rises: true, ofDay: func(day int64) int64 { return calendar.ISOYearStart(calendar.ISOYear(day)) }}.bind(column.TypeDate16)},
	)
}

// weekMode is a way to number weeks.
type weekMode int

const lastWeekMode = 9

func byWeekMode(result *column.Type, rises bool, f func(m weekMode, day int64) int64) bindFunc {
	return func(env *Env, args []Arg) (*Call, error) {
		if len(args) > 0 && args[0].Type.Kind == column.String {
			p := newPipeline(env.clickHouse(), args)
			inputs := p.allInputs()
			inputs[0] = p.cast(inputs[0], millisecondTime)
			return p.call(p.bind(byWeekMode(result, rises, f), inputs...))
		}
		return withMode(env, args, lastWeekMode, func(mode int) bindFunc {
			return dateField{rises: rises, ofDay: func(day int64) int64 { return f(weekMode(mode), day) }}.bind(result)
		})
	}
}

func (m weekMode) unit() timeUnit {
	week := unitWeek
	week.origin = firstSunday + int64(m%2)
	return week
}

func (m weekMode) firstDay(day int64) int64 {
	_, into := column.FloorDiv(day-firstSunday-int64(m%2), 7)
	return day - into
}

// anchor returns the day that decides which year a day's week belongs to: its first, fourth or last.
func (m weekMode) anchor(day int64) int64 {
	return m.firstDay(day) + [...]int64{0, 3, 0, 3, 3, 0, 3, 0, 6, 6}[m]
}

func (m weekMode) week(day int64) int64 {
	if m&2 != 0 || m >= 8 {
		return (calendar.DayOfYear(m.anchor(day)) + 6) / 7
	}
	// These modes keep to the day's own year, whose first days may lie in week 0.
	return (m.anchor(day) - unitYear.firstDay(day) + 7) / 7
}

func (m weekMode) yearWeek(day int64) int64 {
	anchor := m.anchor(day)
	return 100*calendar.Year(anchor) + (calendar.DayOfYear(anchor)+6)/7
}
