package main

import (
	"testing"
	"time"
)

func TestParseMemory(t *testing.T) {
	const refused = 0
	for text, want := range map[string]memorySize{
		"512MiB": 512 << 20, "2G": 2 << 30, "50%": 4 << 30, "12.5%": 1 << 30, "134217728": 128 << 20,
		"512": refused, "1%": refused, "101%": refused, "%": refused, "much": refused,
	} {
		if got, err := parseMemory(text, 8<<30); (err != nil) != (want == refused) || err == nil && got != want {
			t.Errorf("%q: %d, %v, want %d", text, got, err, want)
		}
	}
}

func TestGarbageGrowsOnlyWhenCollectionsComeFast(t *testing.T) {
	const live = 64 << 20
	p, now := pacer{garbage: minGarbage}, time.Now()
	paceAfter := func(gap time.Duration) (percent int) {
		for range 10 {
			now = now.Add(gap)
			percent = p.pace(now, 0, live, 0)
		}
		return percent
	}
	if got, want := paceAfter(time.Second), 1+100*minGarbage/live; got != want {
		t.Errorf("calm: %d%%, want %d%%", got, want)
	}
	if got := paceAfter(minCollectionGap * 99 / 100); got > 1+120*minGarbage/live {
		t.Errorf("nearly calm: %d%%", got)
	}
	if got, want := paceAfter(time.Millisecond), 1+100*(live+maxExtraGarbage)/live; got != want {
		t.Errorf("busy: %d%%, want %d%%", got, want)
	}
}
