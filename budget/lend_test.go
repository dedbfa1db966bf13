package budget

import "testing"

func TestACacheIsLentWhatNoAccountHolds(t *testing.T) {
	inPool(t, func(t *testing.T, p *Pool) {
		var lent int64
		p.LendTo(func(bytes int64) { lent = bytes })
		expect := func(want int64) {
			t.Helper()
			if lent != want*mib {
				t.Errorf("%s is lent, want %d MiB", Size(lent), want)
			}
		}
		expect(112)
		a := holding(t, p, 320*mib)
		expect(0)
		a.Shrink(144 * mib)
		expect(24)
		p.fullness = func(bool) float64 { return 0.95 }
		p.watch(1)
		expect(0)
		p.fullness = func(bool) float64 { return 0.5 }
		p.watch(1 + int64(watchTime))
		expect(24)
		a.Close()
		expect(112)
	})
}
