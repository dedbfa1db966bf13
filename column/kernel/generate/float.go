//go:build avo

package main

//lint:file-ignore ST1001 avo is meant to be dot-imported, so that it reads as assembly.

import (
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

func floats() {
	for mode, name := range []string{"ToEven", "Down", "Up", "ToZero"} {
		kernel("round"+name, "(dst, values []float64, unit float64)")
		dst, values, unit := slice("dst", 8), slice("values", 8), each64("unit")
		magnitude, limit := constant64(math.MaxInt64), constant64(math.Float64bits(1<<53))
		loop("dst", 4, func(i GPVirtual) {
			const quietly = 8
			x, rounded := load(values.at(i, 0)), YMM()
			scaled := op(VMULPD, x, unit)
			VROUNDPD(U8(quietly|mode), scaled, rounded)
			// As integers, magnitudes order as they do as floats, with NaNs above all.
			VBLENDVPD(op(VPCMPGTQ, limit, op(vex(VPAND), scaled, magnitude)), op(VDIVPD, rounded, unit), x, x)
			VMOVUPD(x, dst.at(i, 0))
		})
		finish()
	}

	for _, operator := range []struct {
		name        string
		instruction func(...Op)
	}{{"add", VADDPD}, {"subtract", VSUBPD}, {"multiply", VMULPD}, {"divide", VDIVPD}} {
		kernel(operator.name+"Floats", "(dst, a, b []float64)")
		dst, a, b := slice("dst", 8), slice("a", 8), slice("b", 8)
		loop("dst", 4, func(i GPVirtual) { VMOVUPD(op(operator.instruction, load(a.at(i, 0)), b.at(i, 0)), dst.at(i, 0)) })
		finish()
	}

	kernel("sqrt", "(dst, values []float64)")
	dst, values := slice("dst", 8), slice("values", 8)
	loop("dst", 4, func(i GPVirtual) { VMOVUPD(broadcast(VSQRTPD, values.at(i, 0)), dst.at(i, 0)) })
	finish()

	outOfRange()

	kernel("floatKeys", "(dst []int64, values []float64)")
	dst, values = slice("dst", 8), slice("values", 8)
	none, magnitude, infinity := constant64(0), constant64(math.MaxInt64), constant64(math.Float64bits(math.Inf(1)))
	loop("dst", 4, func(i GPVirtual) {
		x := op(VADDPD, none, values.at(i, 0))
		key := op(vex(VPXOR), x, op(VPSRLQ, op(VPCMPGTQ, none, x), U8(1)))
		VBLENDVPD(op(VPCMPGTQ, op(vex(VPAND), x, magnitude), infinity), magnitude, key, key)
		VMOVDQU(key, dst.at(i, 0))
	})
	finish()
}

// outOfRange returns a bit for each lane that met a result that is not finite, and above those one for each where one vanished.
func outOfRange() {
	kernel("outOfRange", "(results, a, b []float64) uint32")
	results, a, b := slice("results", 8), slice("a", 8), slice("b", 8)
	none, magnitude, largest := constant64(0), constant64(math.MaxInt64), constant64(math.Float64bits(math.MaxFloat64))
	notFinite, vanished := constant64(0), constant64(0)
	loop("results", 4, func(i GPVirtual) {
		size := func(of array) VecVirtual { return op(vex(VPAND), magnitude, of.at(i, 0)) }
		result := size(results)
		zeroOperand := op(vex(VPOR), op(VPCMPEQQ, size(a), none), op(VPCMPEQQ, size(b), none))
		VPOR(op(VPCMPGTQ, result, largest), notFinite, notFinite)
		VPOR(op(vex(VPANDN), zeroOperand, op(VPCMPEQQ, result, none)), vanished, vanished)
	})
	low, high := GP32(), GP32()
	VMOVMSKPD(notFinite, low)
	VMOVMSKPD(vanished, high)
	SHLL(U8(4), high)
	ORL(high, low)
	Store(low, ReturnIndex(0))
	finish()
}
