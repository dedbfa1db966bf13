package jsondoc

import (
	"math"
	"strconv"
	"strings"
	"unicode"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

// Path is ClickHouse's subset of SQL/JSON paths: $, then any of
//
//	.key  ."key"  ['key']  [*]  [0]  [0, 2 to 4]
//
// A range leaves out its end.
type Path []step

// step picks a key if it has no ranges.
type step struct {
	key    string
	ranges []indexRange
}

type indexRange struct{ from, to int }

// maxBranches bounds how often a path can visit one value, as lists of ranges may overlap.
const maxBranches = 1 << 12

// ParsePath reads a path.
func ParsePath(text string) (Path, error) {
	r, path, branches := pathReader(text), Path{}, 1
	valid := r.accept("$")
	for valid && strings.TrimSpace(string(r)) != "" {
		var s step
		s, valid = r.step()
		if path, branches = append(path, s), branches*max(len(s.ranges), 1); branches > maxBranches {
			return nil, sqlerr.New(sqlerr.ProgramLimitExceeded, "the JSON path has more than %d combinations of subscripts", maxBranches)
		}
	}
	if !valid {
		return nil, sqlerr.New(sqlerr.SyntaxError, "invalid JSON path: %q", column.Excerpt(text)).
			WithHint(`A path is $ and then steps such as .key, ."key", [0], [1 to 3] or [*].`)
	}
	return path, nil
}

type pathReader string

func (r *pathReader) accept(token string) bool {
	rest, found := strings.CutPrefix(strings.TrimSpace(string(*r)), token)
	*r = pathReader(rest)
	return found
}

func (r *pathReader) while(test func(rune) bool) string {
	all := strings.TrimSpace(string(*r))
	*r = pathReader(strings.TrimLeftFunc(all, test))
	return all[:len(all)-len(*r)]
}

func (r *pathReader) quoted() (string, bool) {
	for _, quote := range []string{`"`, "'", "`"} {
		if r.accept(quote) {
			key, rest, closed := strings.Cut(string(*r), quote)
			*r = pathReader(rest)
			return key, closed
		}
	}
	return "", false
}

func (r *pathReader) index() (int, bool) {
	n, err := strconv.Atoi(r.while(unicode.IsDigit))
	return n, err == nil && n < math.MaxInt
}

func (r *pathReader) step() (s step, ok bool) {
	if r.accept(".") {
		if s.key = r.while(func(c rune) bool { return c == '_' || c == '$' || unicode.IsLetter(c) || unicode.IsDigit(c) }); s.key != "" {
			return s, true
		}
		s.key, ok = r.quoted()
		return s, ok
	}
	if !r.accept("[") {
		return s, false
	}
	if r.accept("*") {
		return step{ranges: []indexRange{{0, math.MaxInt}}}, r.accept("]")
	}
	if key, ok := r.quoted(); ok {
		return step{key: key}, r.accept("]")
	}
	for more := true; more; more = r.accept(",") {
		from, ok := r.index()
		to := from + 1
		if ok && (r.accept("to") || r.accept("TO")) {
			to, ok = r.index()
		}
		if !ok || to <= from {
			return s, false
		}
		s.ranges = append(s.ranges, indexRange{from, to})
	}
	return s, r.accept("]")
}

// Visit calls f with each value that the path picks from v, and reports whether f always returned true.
func (path Path) Visit(v Value, f func(Value) bool) bool {
	for ; len(path) > 0 && path[0].ranges == nil; path = path[1:] {
		_, v = v.Field(path[0].key, false)
	}
	if len(path) == 0 || v.Kind() != Array {
		return len(path) > 0 || v.Kind() == Missing || f(v)
	}
	for _, wanted := range path[0].ranges {
		at := 0
		for _, element := range v.Members() {
			if at >= wanted.from && !path[1:].Visit(element, f) {
				return false
			}
			if at++; at == wanted.to {
				break
			}
		}
	}
	return true
}
