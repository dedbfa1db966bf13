// Package effort says how much of their seeded and repeated work the tests do.
// They do a sample of it, unless they are built with -tags long, as in CI.
//
// A flag would have to be declared by every package's tests, and go test does not
// see an environment variable that is read at initialization when it reuses a result.
package effort

// Choose returns long under -tags long, and otherwise sample.
func Choose[T any](sample, long T) T {
	if Long {
		return long
	}
	return sample
}
