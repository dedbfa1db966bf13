package main

import (
	"testing"
	"time"
)

func TestGarbageGrowsOnlyWhenCollectionsComeFast(t *testing.T) {
	const live = 64 << 20
	p, now := pacer{garbage: minGarbage}, time.Now()
	paceAfter := func(gap time.Duration) (percent int) {
		for range 10 {
			now = now.Add(gap)
			percent = p.pace(now, live, 0)
		}
		return percent
	}
	if got, want := paceAfter(time.Second), 1+100*minGarbage/live; got != want {
		t.Errorf("calm: %d%%, want %d%%", got, want)
	}
	if got, want := paceAfter(time.Millisecond), 1+100*(live+maxExtraGarbage)/live; got != want {
		t.Errorf("busy: %d%%, want %d%%", got, want)
	}
}
