package skip

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/vexec/expr"
	"github.com/pgch/pgch/vexec/fn"
)

func TestFiltersKeepTheirFalseRate(t *testing.T) {
	const members, others = 8000, 200_000
	hashes := make([]uint64, members)
	for i := range hashes {
		hashes[i] = mix(uint64(i))
	}
	for _, rate := range []float64{0.3, 0.01, 0.001} {
		entry, passed := string(appendFilter(nil, hashes, rate)), 0
		for i := range uint64(members + others) {
			if held := mayHold(entry, mix(i)); i < members && !held {
				t.Fatalf("rate %v: lost %d", rate, i)
			} else if i >= members && held {
				passed++
			}
		}
		if float64(passed) > 1.2*rate*others {
			t.Errorf("rate %v: %d of %d passed", rate, passed, others)
		}
	}
}

func TestTextFiltersRuleOutNoMatch(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	text := func(pieces []string, most int) string {
		var s strings.Builder
		for range random.IntN(most + 1) {
			s.WriteString(pieces[random.IntN(len(pieces))])
		}
		return s.String()
	}
	letters := []string{"k", "K", "\u212a", "i", "İ", "é", " ", " ", `\`, "_"} // The Kelvin sign's lower case is k.
	key, ruledOut := &expr.Column{Of: column.TypeString}, 0
	for range 10_000 {
		function := []string{"like", "ilike", "=", "hasToken", "hasTokenCaseInsensitive", "startsWith", "endsWith"}[random.IntN(7)]
		needle := &expr.Const{Value: column.ConstString(column.TypeString, text(append(letters, "%", "%", "%"), 4))}
		condition, err := expr.Apply(&fn.Env{ClickHouse: random.IntN(2) == 0}, function, key, needle)
		if err != nil {
			continue // a token with a separator
		}
		m := textBloom{gram: random.IntN(3)}
		test := m.test(key, condition)
		for i := 0; i < 10 && test != nil; i++ {
			value := column.ConstString(column.TypeString, text(letters, 4))
			if test(string(m.appendEntry(nil, value, new(scratch))))&expr.MayBeTrue != 0 {
				continue
			}
			if result := computed(condition, 0, value); result != nil && result.Int(0) != 0 {
				t.Fatalf("%+v ruled out %s(%q, %q)", m, function, value.Str(0), needle.Value.Str(0))
			}
			ruledOut++
		}
	}
	if ruledOut < 3000 {
		t.Errorf("only %d strings were ruled out", ruledOut)
	}
}
