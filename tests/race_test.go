//go:build race

package tests

// Under the race detector the server is built with it too. A race then makes it
// exit with a failure.
var buildFlags = []string{"-race"}
