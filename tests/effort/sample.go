//go:build !long

package effort

// Long reports whether the tests were built with -tags long.
const Long = false
