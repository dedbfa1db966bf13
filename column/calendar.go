package column

// The calendar is the proleptic Gregorian one, in which the year before 1 is 0.

const (
	SecondsPerDay   = 86400
	MicrosPerSecond = 1_000_000
	MicrosPerDay    = SecondsPerDay * MicrosPerSecond
)

// MinDate and MaxDate are PostgreSQL's first and last dates, 4714-11-24 BC and
// 5874897-12-31, in days since 1970.
const (
	MinDate = -2440588
	MaxDate = 2145042905
)

// Counting years from March puts the leap day last, and counting from an origin
// a whole number of 400-year cycles back keeps the arithmetic unsigned for any
// date that an int64 of seconds can hold.
const (
	daysPerCycle = 146097
	originYears  = 400 << 32
	originDays   = daysPerCycle<<32 + 719468 // 719468 days lie between 0000-03-01 and 1970
)

// DaysFromCivil returns the days from 1970-01-01 to a date. The month is from 1
// to 12; a day outside the month counts on into its neighbours.
func DaysFromCivil(year, month, day int) int64 {
	y, m := uint64(int64(year)+originYears), uint64(month-3)
	if month < 3 {
		y, m = y-1, m+12
	}
	return int64(365*y+y/4-y/100+y/400+(153*m+2)/5) + int64(day) - 1 - originDays
}

// CivilFromDays is the inverse of DaysFromCivil.
func CivilFromDays(days int64) (year, month, day int) {
	// Centuries and years are whole numbers of quarter days long.
	quarters := 4*uint64(days+originDays) + 3
	century, inCentury := quarters/daysPerCycle, uint32(quarters%daysPerCycle)|3
	inYear := inCentury % 1461 / 4
	m := (5*inYear + 2) / 153
	year = int(int64(100*century) + int64(inCentury/1461) - originYears)
	nextYear := int(m+6) >> 4 // 1 in January and February, without a branch that would mispredict
	return year + nextYear, int(m) + 3 - 12*nextYear, int(inYear-(153*m+2)/5) + 1
}

// DaysInMonth returns the length of a month from 1 to 12.
func DaysInMonth(year, month int) int {
	switch {
	case month != 2:
		return 30 + (month+month/8)%2
	case year%4 == 0 && (year%100 != 0 || year%400 == 0):
		return 29
	}
	return 28
}

// FloorDiv returns x / unit rounded down and the remainder, which is not
// negative. The unit must be positive.
func FloorDiv(x, unit int64) (quo, rem int64) {
	quo, rem = x/unit, x%unit
	return quo + rem>>63, rem + unit&(rem>>63)
}

// MakeInterval packs the three independent parts of an Interval.
func MakeInterval(months, days int32, micros int64) Wide {
	return Wide{Hi: int64(months)<<32 | int64(uint32(days)), Lo: uint64(micros)}
}

// SplitInterval is the inverse of MakeInterval.
func SplitInterval(w Wide) (months, days int32, micros int64) {
	return int32(w.Hi >> 32), int32(w.Hi), int64(w.Lo)
}
