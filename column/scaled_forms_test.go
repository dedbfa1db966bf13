package column

import (
	"bytes"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"
)

// anySize returns an integer of any length, often with zeros at its end.
func anySize(random *rand.Rand) int64 {
	x, unit := random.Int64N(Pow10[random.IntN(len(Pow10))]), Pow10[random.IntN(len(Pow10))*random.IntN(2)]
	return x / unit * unit * (1 - 2*random.Int64N(2))
}

func TestNarrowDecimalsHaveTheFormsOfWideOnes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 20_000 {
		x, scale := anySize(random), random.IntN(MaxNarrowDigits+1)
		narrow := ConstInt(&Type{Kind: Decimal, Precision: MaxNarrowDigits, Scale: scale}, x)
		wide := ConstWide(&Type{Kind: Decimal, Precision: MaxDigits, Scale: scale}, WideOf(x))
		for _, encoder := range []func(*Type) Encoder{BinaryEncoder, func(t *Type) Encoder { return TextEncoder(t, TextOptions{}) }} {
			if got, want := encoder(narrow.Type)(nil, narrow, 0), encoder(wide.Type)(nil, wide, 0); !bytes.Equal(got, want) {
				t.Fatalf("%d at scale %d is %q, want %q", x, scale, got, want)
			}
		}
	}
}

func TestBinaryScaledAgreesWithNumbers(t *testing.T) {
	random, taken := rand.New(rand.NewPCG(2, 2)), 0
	for range 100_000 {
		form := appendBinaryScaled(nil, anySize(random), -random.Int64N(2), random.IntN(maxWordScale+1))
		if random.IntN(2) == 0 {
			form[random.IntN(len(form))] = byte(random.IntN(256) >> random.IntN(8))
		}
		scale := random.IntN(MaxNarrowDigits + 1)
		size, negative, ok := parseBinaryScaled(string(form), scale)
		if !ok {
			continue
		}
		taken++
		n, err := parseBinaryNumber(string(form))
		if err != nil || n.leastScale() > scale || (n.sign == signMinus) != (negative && size > 0) {
			t.Fatalf("%x at scale %d was taken: %v", form, scale, err)
		}
		n.sign = max(n.sign, signZero+signZero-n.sign)
		if want, _ := n.wide(scale, false); want != WideOfUint(size) {
			t.Fatalf("%x at scale %d is %d, want %v", form, scale, size, want)
		}
	}
	if taken < 20_000 {
		t.Errorf("only %d were taken", taken)
	}
}

func TestPlainFloatsAgreeWithStrconv(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	parse, encode := floatParser(TypeFloat64), floatEncoder(TypeFloat64, TextOptions{})
	for range 200_000 {
		text := string(appendScaled(nil, anySize(random), 1+random.IntN(MaxNarrowDigits-1)))
		if random.IntN(8) == 0 { // at or beside a tie
			text = strconv.FormatInt(1<<53+random.Int64N(64), 10) + []string{".0", ".01", ".99"}[random.IntN(3)]
		}
		want, _ := strconv.ParseFloat(text, 64)
		if got, err := parse(text); err != nil || got != want {
			t.Fatalf("%s reads as %v, %v", text, got, err)
		}
		if got := string(encode(nil, ConstFloat(TypeFloat64, want), 0)); math.Abs(want) >= 1e-4 && math.Abs(want) < 1e15 && got != strconv.FormatFloat(want, 'f', -1, 64) {
			t.Fatalf("%v is written as %s", want, got)
		}
	}
}

func TestBadTextAtEveryPlace(t *testing.T) {
	for size := 1; size < 40; size++ {
		for at := range size {
			for _, c := range []byte{0, 1, utf8.RuneSelf - 1, utf8.RuneSelf, 0xFF} {
				text, want := []byte(strings.Repeat("a", size)), -1
				if text[at] = c; c == 0 || c >= utf8.RuneSelf {
					want = at
				}
				if got := BadTextIndex(string(text)); got != want {
					t.Fatalf("%q: got %d, want %d", text, got, want)
				}
			}
		}
	}
}
