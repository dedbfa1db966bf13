package engine

import (
	"strings"
	"testing"
)

func TestFreeName(t *testing.T) {
	taken := func(name string) bool { return strings.HasSuffix(name, "_idx") }
	long := strings.Repeat("é", 40)
	for want, parts := range map[string][3]string{
		"t_pkey":                             {"t", "", "pkey"},
		"t_a_idx1":                           {"t", "a", "idx"},
		strings.Repeat("é", 27) + "_a_check": {long, "a", "check"},
	} {
		if got := freeName(parts[0], parts[1], parts[2], taken); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
