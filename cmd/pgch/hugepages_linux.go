package main

import (
	"runtime/debug"
	"strings"
	"unsafe"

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
	// Unlike make, a Builder never clears what it allocates, which would make it all resident.
	var heap strings.Builder
	heap.Grow(bytes)
	heap.WriteByte(0)
	// A kernel without huge pages refuses, and then there is nothing to do.
	_ = unix.Madvise(unsafe.Slice(unsafe.StringData(heap.String()), bytes), unix.MADV_HUGEPAGE)
	heap.Reset()
	debug.FreeOSMemory()
}
