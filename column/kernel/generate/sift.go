//go:build avo

package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// sift looks both halves of each probed byte up in a table of sixteen.
func sift() {
	kernel("sift", "(text string, marks []uint64, offsets *[4]int, tables *[4][2][16]byte)")
	start, marks := Load(Param("text").Base(), GP64()), Load(Param("marks").Base(), GP64())
	offsets, tables := Mem{Base: Load(Param("offsets"), GP64())}, Mem{Base: Load(Param("tables"), GP64())}
	var probed [4]array
	var halves [4][2]VecVirtual
	for probe := range probed {
		probed[probe] = array{GP64(), 1}
		MOVQ(offsets.Offset(8*probe), probed[probe].base)
		ADDQ(start, probed[probe].base)
		for half := range halves[probe] {
			halves[probe][half] = YMM()
			VBROADCASTI128(tables.Offset(32*probe+16*half), halves[probe][half])
		}
	}
	and, lowHalf, none, mask := vex(VPAND), constant32(0x0f0f0f0f), constant64(0), GP32()
	loop("text", 32, func(i GPVirtual) {
		var shapes VecVirtual
		PREFETCHT0(probed[0].at(i, 1024))
		for probe, table := range halves {
			bytes := load(probed[probe].at(i, 0))
			low, high := op(and, bytes, lowHalf), op(and, op(VPSRLW, bytes, U8(4)), lowHalf)
			if allowed := op(and, op(VPSHUFB, table[0], low), op(VPSHUFB, table[1], high)); probe == 0 {
				shapes = allowed
			} else {
				shapes = op(and, shapes, allowed)
			}
		}
		VPMOVMSKB(op(VPCMPEQB, shapes, none), mask)
		NOTL(mask)
		MOVL(mask, Mem{Base: marks})
		ADDQ(U8(4), marks)
	})
	finish()
}
