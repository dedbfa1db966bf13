package column

import (
	"math/rand/v2"
	"testing"
	"time"
)

func TestCalendarMatchesPackageTime(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for i := range int64(2 * daysPerCycle) {
		days := i - daysPerCycle
		if days < 0 {
			days = r.Int64N(1<<40) - 1<<39
		}
		year, month, day := time.Unix(days*SecondsPerDay, 0).UTC().Date()
		y, m, d := CivilFromDays(days)
		if y != year || m != int(month) || d != day || DaysFromCivil(y, m, d) != days {
			t.Fatalf("day %d is %d-%d-%d, want %d-%d-%d", days, y, m, d, year, month, day)
		}
		if _, _, next := CivilFromDays(days + 1); next == 1 && DaysInMonth(y, m) != d {
			t.Fatalf("%d-%d has %d days, want %d", y, m, DaysInMonth(y, m), d)
		}
	}
}
