//go:build !purego

package kernel

import "golang.org/x/sys/cpu"

// useAVX2 is a variable only so that a test can compare the two versions.
var useAVX2 = cpu.X86.HasAVX2 && cpu.X86.HasPOPCNT
