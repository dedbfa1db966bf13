// Package calendar answers questions about days of the Gregorian calendar, which it extends backward without limit.
// A day is counted from 1970-01-01, and the year before 1 is 0.
package calendar

import "github.com/pgch/pgch/column"

// Date returns the day with those fields, if there is one that a date can hold.
func Date(year, month, day int64) (days int64, ok bool) {
	if year != int64(int32(year)) || month < 1 || month > 12 || day < 1 || day > int64(column.DaysInMonth(int(year), int(month))) {
		return 0, false
	}
	days = column.DaysFromCivil(int(year), int(month), int(day))
	return days, days >= column.MinDate && days <= column.MaxDate
}

// Year returns the year that holds a day.
func Year(day int64) int64 {
	year, _, _ := column.CivilFromDays(day)
	return int64(year)
}

// DayOfYear counts from 1.
func DayOfYear(day int64) int64 { return day - column.DaysFromCivil(int(Year(day)), 1, 0) }

// ISOWeekday counts from Monday as 1.
func ISOWeekday(day int64) int64 {
	_, sinceMonday := column.FloorDiv(day+3, 7)
	return sinceMonday + 1
}

// thursday returns the day that decides which year an ISO week belongs to.
func thursday(day int64) int64 { return day - ISOWeekday(day) + 4 }

// ISOYear returns the year that a day's ISO week belongs to.
func ISOYear(day int64) int64 { return Year(thursday(day)) }

// ISOWeek counts from 1.
func ISOWeek(day int64) int64 { return (DayOfYear(thursday(day)) + 6) / 7 }

// ISOYearStart returns the Monday of the week that holds 4 January.
func ISOYearStart(year int64) int64 { return thursday(column.DaysFromCivil(int(year), 1, 4)) - 3 }

// AddMonths stops at the end of a shorter month.
func AddMonths(day, months int64) int64 {
	if months == 0 {
		return day
	}
	y, m, d := column.CivilFromDays(day)
	years, month := column.FloorDiv(int64(m-1)+months, 12)
	y, m = y+int(years), int(month)+1
	return column.DaysFromCivil(y, m, min(d, column.DaysInMonth(y, m)))
}
