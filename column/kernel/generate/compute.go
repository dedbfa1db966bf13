//go:build avo

package main

//lint:file-ignore ST1001 avo is meant to be dot-imported, so that it reads as assembly.

import (
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// affine emits a kernel that stores some function of dst[i] and codes[i]*mul + add.
// setup emits what comes before the loop, and returns that function.
func affine(name, moreParams string, setup func() func(old Mem, x VecVirtual) VecVirtual) {
	kernel(name, "(dst, codes []uint32, mul, add"+moreParams+" uint32)")
	dst, codes, mul, add := slice("dst", 4), slice("codes", 4), each32("mul"), each32("add")
	result := setup()
	loop("dst", 8, func(i GPVirtual) {
		VMOVDQU(result(dst.at(i, 0), op(VPADDD, op(VPMULLD, mul, codes.at(i, 0)), add)), dst.at(i, 0))
	})
	finish()
}

func arithmetic() {
	type result = func(old Mem, x VecVirtual) VecVirtual
	affine("affine", "", func() result {
		return func(_ Mem, x VecVirtual) VecVirtual { return x }
	})
	affine("addAffine", "", func() result {
		return func(old Mem, x VecVirtual) VecVirtual { return op(VPADDD, x, old) }
	})
	affine("mulAffine", ", offset", func() result {
		offset := each32("offset")
		return func(old Mem, x VecVirtual) VecVirtual { return op(VPADDD, op(VPMULLD, x, old), offset) }
	})
	affine("absAffine", "", func() result {
		return func(_ Mem, x VecVirtual) VecVirtual { VPABSD(x, x); return x }
	})
	affine("divide", ", reciprocal, shift", func() result {
		reciprocal, shift := each32("reciprocal"), op(VPSRLQ, each32("shift"), U8(32))
		return func(_ Mem, x VecVirtual) VecVirtual {
			even := op(VPSRLVQ, op(VPMULUDQ, x, reciprocal), shift)
			odd := op(VPSRLVQ, op(VPMULUDQ, op(VPSRLQ, x, U8(32)), reciprocal), shift)
			return op(vex(VPOR), even, op(VPSLLQ, odd, U8(32)))
		}
	})
}

// widened loads four codes into 64-bit lanes.
func widened(m Mem) VecVirtual { return broadcast(VPMOVZXDQ, m) }

// halves picks the low or the high 32 bits of the four numbers in a and the four in b.
func halves(a, b VecVirtual, high bool) VecVirtual {
	picks, v := U8(0b10_00_10_00), YMM()
	if high {
		picks = 0b11_01_11_01
	}
	VSHUFPS(picks, b, a, v)
	VPERMQ(U8(0b11_01_10_00), v, v)
	return v
}

func conversions() {
	kernel("widen", "(dst []int64, codes []uint32, base, step int64)")
	dst, codes, base, step := slice("dst", 8), slice("codes", 4), each64("base"), each64("step")
	stepHigh := op(VPSRLQ, step, U8(32))
	loop("dst", 4, func(i GPVirtual) {
		x := widened(codes.at(i, 0))
		high := op(VPSLLQ, op(VPMULUDQ, x, stepHigh), U8(32))
		VMOVDQU(op(VPADDQ, op(VPADDQ, op(VPMULUDQ, x, step), base), high), dst.at(i, 0))
	})
	finish()

	for _, name := range []string{"narrow", "narrowHigh"} {
		kernel(name, "(dst []uint32, values []int64, base int64)")
		dst, values, base := slice("dst", 4), slice("values", 8), each64("base")
		loop("dst", 8, func(i GPVirtual) {
			a, b := op(VPSUBQ, load(values.at(i, 0)), base), op(VPSUBQ, load(values.at(i, 4)), base)
			VMOVDQU(halves(a, b, name == "narrowHigh"), dst.at(i, 0))
		})
		finish()
	}

	kernel("join", "(dst []int64, low, high []uint32, base int64)")
	dst, low, high, base := slice("dst", 8), slice("low", 4), slice("high", 4), each64("base")
	loop("dst", 4, func(i GPVirtual) {
		x := op(vex(VPOR), widened(low.at(i, 0)), op(VPSLLQ, widened(high.at(i, 0)), U8(32)))
		VMOVDQU(op(VPADDQ, x, base), dst.at(i, 0))
	})
	finish()

	for _, name := range []string{"toFloat", "toWholeFloat"} {
		kernel(name, "(dst []float64, codes []uint32, base, step, divisor float64)")
		dst, codes, base, step, divisor := slice("dst", 8), slice("codes", 4), each64("base"), each64("step"), each64("divisor")
		// AVX2 converts only signed integers, but a code put in the low bits of 2^52 is exact.
		carrier := constant64(math.Float64bits(1 << 52))
		loop("dst", 4, func(i GPVirtual) {
			x := op(VSUBPD, op(vex(VPOR), widened(codes.at(i, 0)), carrier), carrier)
			if x = op(VADDPD, op(VMULPD, x, step), base); name == "toFloat" {
				x = op(VDIVPD, x, divisor)
			}
			VMOVUPD(x, dst.at(i, 0))
		})
		finish()
	}
}

func bools() {
	kernel("fromBools", "(dst []uint32, bools []bool, flip uint32)")
	dst, bools, flip := slice("dst", 4), slice("bools", 1), each32("flip")
	loop("dst", 8, func(i GPVirtual) {
		VMOVDQU(op(vex(VPXOR), broadcast(VPMOVZXBD, bools.at(i, 0)), flip), dst.at(i, 0))
	})
	finish()

	kernel("toBools", "(dst []bool, codes []uint32)")
	dst, codes, one := slice("dst", 1), slice("codes", 4), constant32(1)
	loop("dst", 8, func(i GPVirtual) {
		flags, packed := op(VPMINUD, one, codes.at(i, 0)), XMM()
		VEXTRACTI128(U8(1), flags, packed)
		VPACKUSDW(packed, flags.AsX(), packed)
		VPACKUSWB(packed, packed, packed)
		VMOVQ(packed, dst.at(i, 0))
	})
	finish()
}

// clearLanes returns a bit for each 32-bit lane whose top bit is clear.
func clearLanes(v VecVirtual) GPVirtual {
	mask := GP64()
	VMOVMSKPS(v, mask.As32())
	XORL(U32(0xff), mask.As32())
	return mask
}

// advance adds to n the number of bits in mask, which it destroys.
func advance(n, mask GPVirtual) {
	POPCNTL(mask.As32(), mask.As32())
	ADDQ(mask, n)
}

// lookUp returns the eight lanes that a table parameter has for a mask.
func lookUp(table Register, mask GPVirtual) VecVirtual {
	return broadcast(VPMOVZXBD, Mem{Base: table, Index: mask, Scale: 8})
}

func filters() {
	kernel("inRange", "(dst, codes []uint32, lo, span uint32)")
	dst, codes, lo, span := slice("dst", 4), slice("codes", 4), each32("lo"), each32("span")
	loop("dst", 8, func(i GPVirtual) {
		x := op(VPSUBD, load(codes.at(i, 0)), lo)
		VMOVDQU(op(VPSRLD, op(VPCMPEQD, op(VPMINUD, x, span), x), U8(31)), dst.at(i, 0))
	})
	finish()

	// AVX2 compares only signed numbers, so both sides have their top bit flipped.
	kernel("inRange64", "(dst []uint32, values []int64, lo, span int64)")
	top, one := constant64(1<<63), constant32(1)
	dst, values := slice("dst", 4), slice("values", 8)
	lo, span = op(vex(VPXOR), each64("lo"), top), op(vex(VPXOR), each64("span"), top)
	loop("dst", 8, func(i GPVirtual) {
		a := op(VPCMPGTQ, op(VPSUBQ, load(values.at(i, 0)), lo), span)
		b := op(VPCMPGTQ, op(VPSUBQ, load(values.at(i, 4)), lo), span)
		VMOVDQU(op(VPADDD, halves(a, b, false), one), dst.at(i, 0))
	})
	finish()

	for _, logic := range []struct {
		name        string
		instruction func(b, a, dst Op)
	}{{"and", VPAND}, {"or", VPOR}} {
		kernel(logic.name, "(dst, a, b []uint32)")
		dst, a, b := slice("dst", 4), slice("a", 4), slice("b", 4)
		loop("dst", 8, func(i GPVirtual) {
			VMOVDQU(op(vex(logic.instruction), load(a.at(i, 0)), b.at(i, 0)), dst.at(i, 0))
		})
		finish()
	}

	kernel("select", "(flags, buf []uint32, setBits *[256][8]byte) int")
	flags, buf, table := slice("flags", 4), slice("buf", 4), Load(Param("setBits"), GP64())
	n, none, first, eight := zero(), constant32(0), constant32(0), constant32(8)
	loop("flags", 8, func(i GPVirtual) {
		mask := clearLanes(op(VPCMPEQD, none, flags.at(i, 0)))
		VMOVDQU(op(VPADDD, lookUp(table, mask), first), buf.at(n, 0))
		VPADDD(eight, first, first)
		advance(n, mask)
	})
	Store(n, ReturnIndex(0))
	finish()
}

// Reductions leave the last step, across lanes, to Go.
func reductions() {
	result := func(name string) Mem { return Mem{Base: Load(Param(name), GP64())} }

	kernel("sum32", "(codes []uint32, sums *[4]uint64)")
	codes, low, high := slice("codes", 4), constant64(0), constant64(0)
	loop("codes", 8, func(i GPVirtual) {
		VPADDQ(widened(codes.at(i, 0)), low, low)
		VPADDQ(widened(codes.at(i, 4)), high, high)
	})
	VMOVDQU(op(VPADDQ, low, high), result("sums"))
	finish()

	kernel("minMax32", "(codes []uint32, extremes *[16]uint32)")
	codes, lo, hi := slice("codes", 4), constant32(math.MaxUint32), constant32(0)
	loop("codes", 8, func(i GPVirtual) {
		x := load(codes.at(i, 0))
		VPMINUD(x, lo, lo)
		VPMAXUD(x, hi, hi)
	})
	out := result("extremes")
	VMOVDQU(lo, out)
	VMOVDQU(hi, out.Offset(32))
	finish()

	kernel("minMax64", "(values []int64, extremes *[8]int64)")
	values, lo, hi := slice("values", 8), constant64(math.MaxInt64), constant64(1<<63)
	loop("values", 8, func(i GPVirtual) {
		// Ordering each pair first halves the chain of steps that wait for each other.
		a, b, lesser, greater := load(values.at(i, 0)), load(values.at(i, 4)), YMM(), YMM()
		swap := op(VPCMPGTQ, a, b)
		VBLENDVPD(swap, b, a, lesser)
		VBLENDVPD(swap, a, b, greater)
		VBLENDVPD(op(VPCMPGTQ, lo, lesser), lesser, lo, lo)
		VBLENDVPD(op(VPCMPGTQ, greater, hi), greater, hi, hi)
	})
	out = result("extremes")
	VMOVDQU(lo, out)
	VMOVDQU(hi, out.Offset(32))
	finish()
}
