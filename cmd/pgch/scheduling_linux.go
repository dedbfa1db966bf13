package main

import (
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// scheduleAsBatch tells the kernel that a thread of this process which wakes need not
// interrupt what runs on its core. Its share of the processor stays the same.
//
// Otherwise each request of a local client stops that client, and so does every round of
// the runtime's monitor thread, instead of being served with the requests that follow.
// A policy that the administrator has chosen is kept.
func scheduleAsBatch() {
	if current, err := unix.SchedGetAttr(0, 0); err != nil || current.Policy != unix.SCHED_NORMAL {
		return
	}
	// Later threads inherit it. A sandbox or a build with cgo refuses, and then there is nothing to do.
	var priority int32
	_, _, _ = syscall.AllThreadsSyscall(unix.SYS_SCHED_SETSCHEDULER, 0, unix.SCHED_BATCH, uintptr(unsafe.Pointer(&priority)))
}
