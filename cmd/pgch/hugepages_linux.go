package main

import (
	"runtime"
	"runtime/debug"

	"golang.org/x/sys/unix"
)

// preferHugePages asks the kernel to back the first bytes of the heap with huge
// pages, which many systems give only on request. Hash tables and dictionaries
// are read at random, and with small pages most of those reads also miss the TLB.
//
// The runtime maps heap once and reuses the lowest free addresses, so advice on
// one untouched allocation outlives it and covers what is allocated later.
func preferHugePages(bytes int) {
	// The runtime dies if it cannot map memory, so first see that address space is plentiful.
	probe, err := unix.Mmap(-1, 0, 3*bytes, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
	if err != nil || unix.Munmap(probe) != nil {
		return
	}
	// An allocation that began in memory which has been used and freed would be cleared whole,
	// and so become resident. This one takes any such memory at the end of the heap.
	fence := make([]byte, 8<<20)
	// A kernel without huge pages refuses, and then there is nothing to do.
	_ = unix.Madvise(make([]byte, bytes), unix.MADV_HUGEPAGE)
	runtime.KeepAlive(fence)
	debug.FreeOSMemory()
}
