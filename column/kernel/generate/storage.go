//go:build avo

package main

//lint:file-ignore ST1001 avo is meant to be dot-imported, so that it reads as assembly.

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// A bitCursor walks packed codes, eight at a time. The shifts are computed, so
// one loop serves every width.
type bitCursor struct {
	packed                array
	bit                   GPVirtual
	width                 Register
	shift, step, mask, by VecVirtual
	last                  VecVirtual // 31, the last bit of a word
}

func newBitCursor() bitCursor {
	c := bitCursor{packed: slice("packed", 1), bit: zero(), width: Load(Param("width"), GP32())}
	c.shift, c.step, c.last, c.by = constant32(0), each32("width"), constant32(31), constant32(32)
	c.mask = op(VPSRLVD, constant32(1<<32-1), op(VPSUBD, c.by, c.step))
	return c
}

// words addresses the eight words that hold a bit near the cursor. A word has 32
// bits and the eight take 32 bytes, so rounding the bit down gives the offset.
func (c bitCursor) words(plus int) Mem {
	offset := GP64()
	LEAQ(Mem{Base: c.bit, Disp: plus}, offset)
	ANDQ(I8(-32), offset)
	return c.packed.at(offset, 0)
}

// next moves on, and returns the shift that was due and 32 less that.
func (c bitCursor) next() (shift, rest VecVirtual) {
	shift = op(vex(VPAND), c.shift, c.last)
	VPADDD(c.step, c.shift, c.shift)
	ADDQ(c.width.(GP).As64(), c.bit)
	return shift, op(VPSUBD, c.by, shift)
}

func packing() {
	// If a code lies within one word, its last bit's word is the same one, and
	// what comes from there lands above the mask.
	kernel("unpack", "(dst []uint32, packed []byte, width, base uint32)")
	dst, base, c := slice("dst", 4), each32("base"), newBitCursor()
	loop("dst", 8, func(i GPVirtual) {
		first := load(c.words(0))
		shift, rest := c.next()
		x := op(vex(VPOR), op(VPSRLVD, first, shift), op(VPSLLVD, load(c.words(-1)), rest))
		VMOVDQU(op(VPADDD, op(vex(VPAND), x, c.mask), base), dst.at(i, 0))
	})
	finish()

	kernel("pack", "(codes []uint32, packed []byte, width, base uint32)")
	codes, base, c := slice("codes", 4), each32("base"), newBitCursor()
	pending := constant32(0)
	loop("codes", 8, func(i GPVirtual) {
		x := op(vex(VPAND), op(VPSUBD, load(codes.at(i, 0)), base), c.mask)
		first := c.words(0)
		shift, rest := c.next()
		VPOR(op(VPSLLVD, x, shift), pending, pending)
		VMOVDQU(pending, first)
		CMPQ(c.words(0).Index, first.Index)
		JEQ(LabelRef("same"))
		VPSRLVD(rest, x, pending)
		Label("same")
	})
	TESTQ(U32(31), c.bit)
	JZ(LabelRef("done"))
	VMOVDQU(pending, c.words(0))
	Label("done")
	finish()

	kernel("deltas", "(dst, codes []uint32, bias uint32)")
	dst, codes, bias := slice("dst", 4), slice("codes", 4), each32("bias")
	loop("dst", 8, func(i GPVirtual) {
		VMOVDQU(op(VPSUBD, op(VPADDD, bias, codes.at(i, 1)), codes.at(i, 0)), dst.at(i, 0))
	})
	finish()

	kernel("prefixSum", "(codes []uint32, sum, bias uint32)")
	codes, sum, bias := slice("codes", 4), each32("sum"), each32("bias")
	lastLane := constant32(7)
	loop("codes", 8, func(i GPVirtual) {
		x := op(VPSUBD, load(codes.at(i, 0)), bias)
		x = op(VPADDD, x, op(vex(VPSLLDQ), x, U8(4)))
		x = op(VPADDD, x, op(vex(VPSLLDQ), x, U8(8)))
		lowSum := op(VPSHUFD, x, U8(0xff))
		VPERM2I128(U8(0x08), lowSum, lowSum, lowSum) // zeros, then the low half
		x = op(VPADDD, x, lowSum)
		VMOVDQU(op(VPADDD, x, sum), codes.at(i, 0))
		VPADDD(op(VPERMD, lastLane, x), sum, sum)
	})
	finish()

	// Unlike the others, this takes any positive number of elements.
	kernel("prefetch", "(at []uint32, table []uint64)")
	at, table := slice("at", 4), slice("table", 8)
	loop("at", 1, func(i GPVirtual) {
		index := GP64()
		MOVL(at.at(i, 0), index.As32())
		PREFETCHT0(table.at(index, 0))
	})
	RET()
}

func runs() {
	kernel("findRuns", "(codes, buf []uint32, ends []byte, setBits *[256][8]byte) int")
	codes, buf, ends := slice("codes", 4), slice("buf", 4), slice("ends", 1)
	table, n := Load(Param("setBits"), GP64()), zero()
	loop("codes", 8, func(i GPVirtual) {
		x := load(codes.at(i, 0))
		mask := clearLanes(op(VPCMPEQD, x, codes.at(i, 1)))
		MOVB(mask.As8(), Mem{Base: ends.base})
		INCQ(ends.base)
		VMOVDQU(op(VPERMD, lookUp(table, mask), x), buf.at(n, 0))
		advance(n, mask)
	})
	Store(n, ReturnIndex(0))
	finish()

	// This one stops early when fewer than eight runs are left to load.
	kernel("expandRuns", "(dst, runs []uint32, ends []byte, bitsBelow *[256][8]byte) (rows, used int)")
	dst, runs, ends := slice("dst", 4), slice("runs", 4), slice("ends", 1)
	table, used, limit := Load(Param("bitsBelow"), GP64()), zero(), length("runs")
	SUBQ(U8(8), limit)
	var rows GPVirtual
	loop("dst", 8, func(i GPVirtual) {
		rows = i
		CMPQ(used, limit)
		JGT(LabelRef("done"))
		mask := GP64()
		MOVBLZX(Mem{Base: ends.base}, mask.As32())
		INCQ(ends.base)
		VMOVDQU(op(VPERMD, lookUp(table, mask), runs.at(used, 0)), dst.at(i, 0))
		advance(used, mask)
	})
	Label("done")
	Store(rows, Return("rows"))
	Store(used, Return("used"))
	finish()
}
