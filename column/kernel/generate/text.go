//go:build avo

package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

func eachByte(name string) VecVirtual { return broadcast(VPBROADCASTB, address(name)) }

// Kernels on bytes take a multiple of 32 of them.
func text() {
	kernel("indexPair", "(text string, gap int, first, last byte) int")
	firsts, lasts := array{Load(Param("text").Base(), GP64()), 1}, array{Load(Param("gap"), GP64()), 1}
	ADDQ(firsts.base, lasts.base)
	first, last, mask := eachByte("first"), eachByte("last"), GP64()
	var at GPVirtual
	loop("text", 32, func(i GPVirtual) {
		VPMOVMSKB(op(vex(VPAND), op(VPCMPEQB, first, firsts.at(i, 0)), op(VPCMPEQB, last, lasts.at(i, 0))), mask.As32())
		TESTL(mask.As32(), mask.As32())
		JNZ(LabelRef("found"))
		at = i
	})
	Store(at, ReturnIndex(0))
	finish()
	Label("found")
	BSFL(mask.As32(), mask.As32())
	ADDQ(mask, at)
	Store(at, ReturnIndex(0))
	finish()

	kernel("flipBytes", "(dst []byte, src string, lo, span, flip byte) (highBits uint32)")
	dst, src := slice("dst", 1), slice("src", 1)
	lo, span, flip, seen := eachByte("lo"), eachByte("span"), eachByte("flip"), constant64(0)
	loop("dst", 32, func(i GPVirtual) {
		bytes := load(src.at(i, 0))
		above := op(VPSUBB, bytes, lo)
		inside := op(VPCMPEQB, op(VPMINUB, above, span), above)
		VMOVDQU(op(vex(VPXOR), bytes, op(vex(VPAND), inside, flip)), dst.at(i, 0))
		VPOR(bytes, seen, seen)
	})
	highBits := GP32()
	VPMOVMSKB(seen, highBits)
	Store(highBits, ReturnIndex(0))
	finish()

	findBytes()
}

// findBytes stores eight places at a time, wanted or not, since a loop over each would mispredict its end.
func findBytes() {
	kernel("findBytes", "(text string, places []uint32, offset uint32, a, b, upTo byte) int")
	text, places, count, offset := slice("text", 1), slice("places", 4), zero(), Load(Param("offset"), GP32())
	a, b, upTo := eachByte("a"), eachByte("b"), eachByte("upTo")
	loop("text", 32, func(i GPVirtual) {
		bytes, mask, at := load(text.at(i, 0)), GP64(), GP64()
		low := op(VPCMPEQB, op(VPMINUB, bytes, upTo), bytes)
		VPMOVMSKB(op(vex(VPOR), op(vex(VPOR), op(VPCMPEQB, bytes, a), op(VPCMPEQB, bytes, b)), low), mask.As32())
		MOVQ(count, at)
		found := GP64()
		POPCNTQ(mask, found)
		ADDQ(found, count)
		Label("eight")
		for k := range 8 {
			place, less := GP32(), GP32()
			TZCNTL(mask.As32(), place)
			ADDL(offset, place)
			MOVL(place, places.at(at, k))
			LEAL(Mem{Base: mask, Disp: -1}, less)
			ANDL(less, mask.As32())
		}
		LEAQ(Mem{Base: at, Disp: 8}, at)
		JNZ(LabelRef("eight"))
		ADDL(U8(32), offset)
	})
	Store(count, ReturnIndex(0))
	finish()
}

// md5 takes sixteen digests through one block each, as RFC 1321 lays down. They
// are two sets of eight, so that one has work while the other waits for a result.
func md5() {
	kernel("md5", "(state *[4][16]uint32, blocks *[16][64]byte, words *[16][16]uint32, sines *[64]uint32)")
	pointer := func(name string) Mem { return Mem{Base: Load(Param(name), GP64())} }
	state, blocks, words, sines := pointer("state"), pointer("blocks"), pointer("words"), pointer("sines")
	var sets [2][4]VecVirtual
	for set := range sets {
		transposeWords(words.Offset(32*set), blocks.Offset(8*64*set))
		for i := range sets[set] {
			sets[set][i] = load(state.Offset(64*i + 32*set))
		}
	}

	and, or, xor, ones := vex(VPAND), vex(VPOR), vex(VPXOR), constant64(1<<64-1)
	rounds := [4]struct {
		mix             func(b, c, d Op) VecVirtual // uses b, which is the last to be ready, as late as it can
		firstWord, step int
		rotations       [4]uint8
	}{
		{func(b, c, d Op) VecVirtual { return op(xor, op(and, op(xor, c, d), b), d) }, 0, 1, [4]uint8{7, 12, 17, 22}},
		{func(b, c, d Op) VecVirtual { return op(or, op(vex(VPANDN), d, c), op(and, d, b)) }, 1, 5, [4]uint8{5, 9, 14, 20}},
		{func(b, c, d Op) VecVirtual { return op(xor, op(xor, c, d), b) }, 5, 3, [4]uint8{4, 11, 16, 23}},
		{func(b, c, d Op) VecVirtual { return op(xor, op(or, op(xor, d, ones), b), c) }, 0, 7, [4]uint8{6, 10, 15, 21}},
	}
	for i := range 64 {
		round, sine := rounds[i/16], broadcast(VPBROADCASTD, sines.Offset(4*i))
		word, by := (round.firstWord+round.step*i)%16, round.rotations[i%4]
		for set, was := range sets {
			a, b, c, d := was[0], was[1], was[2], was[3]
			sum := op(VPADDD, op(VPADDD, op(VPADDD, sine, words.Offset(64*word+32*set)), a), round.mix(b, c, d))
			sets[set] = [4]VecVirtual{d, op(VPADDD, op(or, op(VPSLLD, sum, U8(by)), op(VPSRLD, sum, U8(32-by))), b), b, c}
		}
	}
	for set := range sets {
		for i, added := range sets[set] {
			VMOVDQU(op(VPADDD, added, state.Offset(64*i+32*set)), state.Offset(64*i+32*set))
		}
	}
	finish()
}

// transposeWords stores word i of eight blocks at dst + 64*i. It takes four words
// at a time, with two blocks in the halves of a register.
func transposeWords(dst, blocks Mem) {
	for quarter := range 4 {
		var rows [4]VecVirtual
		for i := range rows {
			rows[i] = YMM()
			VBROADCASTI128(blocks.Offset(64*i+16*quarter), rows[i])
			VINSERTI128(U8(1), blocks.Offset(64*(i+4)+16*quarter), rows[i], rows[i])
		}
		for half, unpack := range []func(...Op){VPUNPCKLDQ, VPUNPCKHDQ} {
			left, right := op(unpack, rows[0], rows[1]), op(unpack, rows[2], rows[3])
			VMOVDQU(op(VPUNPCKLQDQ, left, right), dst.Offset(64*(4*quarter+2*half)))
			VMOVDQU(op(VPUNPCKHQDQ, left, right), dst.Offset(64*(4*quarter+2*half+1)))
		}
	}
}
