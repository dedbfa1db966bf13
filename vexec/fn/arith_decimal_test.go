package fn_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/pgch/pgch/vexec/fn"
)

func TestDecimalsComputeAsNumericsDo(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 4))
	operand := func() (decimal, numeric string) {
		scale := r.IntN(9)
		literal := fmt.Sprintf("'%de-%d'", r.Int64()>>r.IntN(64)*(1-2*r.Int64N(2)), scale)
		return fmt.Sprintf("%s::numeric(19, %d)", literal, scale), literal + "::numeric"
	}
	for range 3000 {
		a, x := operand()
		b, y := operand()
		op := []string{"+", "-", "*", "/", "/", "%", "<"}[r.IntN(7)]
		if got, want := answerOf(fn.Env{}, a+op+b, true), answerOf(fn.Env{}, x+op+y, true); got != want {
			t.Fatalf("%s %s %s is %s, want %s", a, op, b, got, want)
		}
	}
}
