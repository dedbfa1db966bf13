package main

import (
	"os"
	"strconv"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

func TestEveryThreadIsScheduledAsBatch(t *testing.T) {
	before, err := unix.SchedGetAttr(0, 0)
	if _, _, refusal := syscall.AllThreadsSyscall(unix.SYS_GETPID, 0, 0, 0); err != nil || refusal != 0 {
		t.Skip("the policy cannot be set here")
	}
	want := before.Policy
	if want == unix.SCHED_NORMAL {
		want = unix.SCHED_BATCH
	}
	scheduleAsBatch()
	threads, err := os.ReadDir("/proc/self/task")
	if err != nil {
		t.Fatal(err)
	}
	for _, thread := range threads {
		id, _ := strconv.Atoi(thread.Name())
		if got, err := unix.SchedGetAttr(id, 0); err == nil && (got.Policy != want || got.Nice != before.Nice) {
			t.Errorf("thread %d has policy %d and niceness %d, want %d and %d", id, got.Policy, got.Nice, want, before.Nice)
		}
	}
}
