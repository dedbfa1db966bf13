// Package urls cuts URLs into their parts as ClickHouse's functions do, which net/url does not.
//
// It validates little and never fails: a part that is missing is empty. Results are
// parts of the URL, so nothing is allocated. All of it is safe for concurrent use.
package urls

import (
	"iter"
	"strings"
)

// class is a set of the roles that a byte can have in a URL.
type class uint16

const (
	slash class = 1 << iota
	question
	hashMark
	colon
	atSign
	ampersand
	equals
	notInHost
	notInScheme
	reserved

	queryOrFragment = question | hashMark
	separator       = slash | queryOrFragment
)

var classes = func() (classes [256]class) {
	for c := range classes {
		if !isLetter(byte(c)) && (c < '0' || c > '9') && c != '-' && c != '.' {
			classes[c] = notInScheme | reserved
		}
	}
	classes['+'], classes['_'], classes['~'] = reserved, notInScheme, notInScheme
	for role, members := range map[class]string{slash: "/", question: "?", hashMark: "#", colon: ":", atSign: "@",
		ampersand: "&", equals: "=", notInHost: " \t<>%{}|\\^~[];=&"} {
		for _, c := range members {
			classes[c] |= role
		}
	}
	return classes
}()

func isLetter(c byte) bool { return c|0x20 >= 'a' && c|0x20 <= 'z' }

// before returns how many bytes of s come before the first that is of a class in stop.
func before(s string, stop class) (n int) {
	for n < len(s) && classes[s[n]]&stop == 0 {
		n++
	}
	return n
}

// Range is where a part lies. One that is missing is empty.
type Range struct{ Start, End int }

func from(url string, mark byte) Range {
	if at := strings.IndexByte(url, mark); at >= 0 {
		return Range{at, len(url)}
	}
	return Range{len(url), len(url)}
}

// AfterMark returns a query or a fragment without the ? or # that starts it.
func (r Range) AfterMark(url string) string { return url[min(r.Start+1, r.End):r.End] }

// Scheme returns what comes before the first colon, if that is a scheme.
func Scheme(url string) string {
	if n := before(url, notInScheme); n < len(url) && url[n] == ':' && isLetter(url[0]) {
		return url[:n]
	}
	return ""
}

// afterScheme returns what follows the // before the host, or the whole URL if there is none.
func afterScheme(url string) (rest string, found bool) {
	if n := before(url, notInScheme); n > 0 && strings.HasPrefix(url[n:], "://") {
		return url[n+len("://"):], true
	}
	return strings.CutPrefix(url, "//")
}

// Authority returns the user, password, host and port.
func Authority(url string) string {
	rest, _ := afterScheme(url)
	return rest[:before(rest, separator)]
}

// Path returns the path alone.
func Path(url string) string {
	path := FullPath(url)
	return path[:before(path, queryOrFragment)]
}

// FullPath returns the path, query and fragment.
func FullPath(url string) string {
	path := url[from(url, '/').Start:]
	if strings.HasPrefix(path, "//") {
		return path[2+from(path[2:], '/').Start:]
	}
	return path
}

// Fragment finds the # and what follows.
func Fragment(url string) Range { return from(url, '#') }

// Query finds the ? and what follows, up to the fragment.
func Query(url string) Range {
	start := from(url, '?').Start
	return Range{start, start + Fragment(url[start:]).Start}
}

// QueryAndFragment finds the query and the fragment, or else the fragment.
func QueryAndFragment(url string) Range {
	if query := from(url, '?'); query.Start < query.End {
		return query
	}
	return Fragment(url)
}

// WWW finds the "www." that starts the host.
func WWW(url string) Range {
	if rest, found := afterScheme(url); found {
		rest = rest[strings.LastIndexByte(rest[:before(rest, separator|colon)], '@')+1:]
		if start := len(url) - len(rest); len(rest) > len("www.") && strings.HasPrefix(rest, "www.") {
			return Range{start, start + len("www.")}
		}
	}
	return Range{}
}

// Levels yields the URL cut after each /, ? and # that follows its host, and then whole.
func Levels(url string) iter.Seq[string] {
	return func(yield func(string) bool) {
		rest, found := afterScheme(url)
		if !found || url[0] == '/' || rest == "" {
			if url != "" {
				yield(url)
			}
			return
		}
		for rest != "" {
			if rest = rest[min(before(rest, separator)+1, len(rest)):]; !yield(url[:len(url)-len(rest)]) {
				return
			}
			rest = strings.TrimLeft(rest, "/?#")
		}
	}
}

// Parameters yields each name=value. As in ClickHouse, a name with no value is left out if it ends the URL.
func Parameters(url string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for rest := url[before(url, queryOrFragment):]; rest != ""; {
			rest = rest[1:]
			n := before(rest, queryOrFragment|ampersand|equals)
			if n < len(rest) && rest[n] != '?' {
				if n += before(rest[n:], ampersand|hashMark); !yield(rest[:n]) {
					return
				}
			}
			rest = rest[n:]
		}
	}
}

// Parameter finds the first name=value of that name.
func Parameter(url, name string) Range {
	query := from(url, '?').Start
	for at := Fragment(url[:query]).Start + 1; at+len(name) < len(url); at += before(url[at:], queryOrFragment|ampersand) + 1 {
		if end := at + len(name); url[end] == '=' && url[at:end] == name {
			return Range{at, end + before(url[end:], ampersand|hashMark)}
		}
	}
	return Range{}
}
