package fn

import (
	"iter"
	"strings"

	"github.com/pgch/pgch/budget"
	"github.com/pgch/pgch/column"
)

// These functions cut a URL as ClickHouse does: they validate little, and give an empty string for a part that is missing.

const exampleURL = "'https://www.example.com:8080/a/b?x=1&y=2#top'"

func init() {
	for _, f := range []struct {
		name, description, answer string
		part                      func(url string) string
	}{
		{"protocol", "A URL's scheme.", "https", urlScheme},
		{"netloc", "A URL's user, password, host and port.", "www.example.com:8080", urlAuthority},
		{"path", "A URL's path, without the query and the fragment.", "/a/b", func(url string) string {
			path := urlFullPath(url)
			return path[:urlSpan(path, urlQueryOrFragment)]
		}},
		{"pathFull", "A URL's path, query and fragment.", "/a/b?x=1&y=2#top", urlFullPath},
		{"queryString", "A URL's query, without the question mark.", "x=1&y=2", func(url string) string { return urlQuery(url).afterMark(url) }},
		{"fragment", "A URL's fragment, without the #.", "top", func(url string) string { return urlFragment(url).afterMark(url) }},
		{"queryStringAndFragment", "A URL's query and fragment.", "x=1&y=2#top", func(url string) string {
			return strings.TrimPrefix(url[urlQueryAndFragment(url).start:], "?")
		}},
		{"cutFragment", "A URL without its fragment.", "https://www.example.com:8080/a/b?x=1&y=2", func(url string) string { return url[:urlFragment(url).start] }},
		{"cutQueryStringAndFragment", "A URL without its query and fragment.", "https://www.example.com:8080/a/b",
			func(url string) string { return url[:urlQueryAndFragment(url).start] }},
	} {
		registerURLFunction(f.name, f.description, f.answer, urlParts(f.part))
	}
	registerURLFunction("cutQueryString", "A URL without its query.", "https://www.example.com:8080/a/b#top", urlsWithout(urlQuery))
	registerURLFunction("cutWWW", "A URL without the 'www.' that starts its host.", "https://example.com:8080/a/b?x=1&y=2#top", urlsWithout(urlWWW))
	registerURLFunction("extractURLParameters", "Each name=value of a URL's query and fragment, not decoded.", "{x=1,y=2}", urlLists(func(list *urlList, url string) {
		for parameter := range urlParameters(url) {
			list.add(parameter)
		}
	}))
	registerURLFunction("extractURLParameterNames", "The names in extractURLParameters.", "{x,y}", urlLists(func(list *urlList, url string) {
		for parameter := range urlParameters(url) {
			list.add(parameter[:urlSpan(parameter, urlEquals)])
		}
	}))
	registerURLFunction("URLPathHierarchy", "URLHierarchy without the scheme and the host.", "{/a/,/a/b?,/a/b?x=1&y=2#,/a/b?x=1&y=2#top}", urlLists(func(list *urlList, url string) {
		root := -1
		for level := range urlLevels(url) {
			if root < 0 {
				root = len(level) - 1
			} else {
				list.add(level[root:])
			}
		}
	}))
	text := column.TypeString
	registerFamily("URL",
		Function{Name: "URLHierarchy", Signature: "URLHierarchy(url)", Description: "The URL cut after each /, ? and # that follows its host, and then whole.",
			Example: "URLHierarchy('http://a.b/c/d')", Answer: "{http://a.b/,http://a.b/c/,http://a.b/c/d}", Bind: fixed(urlLists(func(list *urlList, url string) {
				for level := range urlLevels(url) {
					list.add(level)
				}
			}))},
		Function{Name: "extractURLParameter", Signature: "extractURLParameter(url, name)", Description: "The value of the first parameter of that name, not decoded.",
			Example: "extractURLParameter(" + exampleURL + ", 'y')", Answer: "2", Bind: fixed(map2(text, text, text, func(url, name string) (string, error) {
				found := urlParameter(url, name)
				return url[min(found.start+len(name)+1, found.end):found.end], nil
			}))},
		Function{Name: "cutURLParameter", Signature: "cutURLParameter(url, name or names)", Description: "The URL without the first parameter of each name.",
			Example: "cutURLParameter('/a?x=1&y=2', 'x')", Answer: "/a?y=2", Bind: fixed(urlsWithoutParameters(text), urlsWithoutParameters(column.ArrayOf(text)))},
		Function{Name: "encodeURLComponent", Signature: "encodeURLComponent(string)", Description: "Writes all but letters, digits and -_.~ as %XX.",
			Example: "encodeURLComponent('a b/c')", Answer: "a%20b%2Fc", Bind: fixed(urlEncoder(false))},
		Function{Name: "encodeURLFormComponent", Signature: "encodeURLFormComponent(string)", Description: "Like encodeURLComponent, with + for a space.",
			Example: "encodeURLFormComponent('a b/c')", Answer: "a+b%2Fc", Bind: fixed(urlEncoder(true))},
		Function{Name: "decodeURLComponent", Signature: "decodeURLComponent(string)", Description: "Reads each %XX as a byte.",
			Example: "decodeURLComponent('a+b%2Fc')", Answer: "a+b/c", Bind: fixed(urlDecoder(false))},
		Function{Name: "decodeURLFormComponent", Signature: "decodeURLFormComponent(string)", Description: "Like decodeURLComponent, and reads + as a space.",
			Example: "decodeURLFormComponent('a+b%2Fc')", Answer: "a b/c", Bind: fixed(urlDecoder(true))},
	)
}

func registerURLFunction(name, description, answer string, call *Call) {
	registerFamily("URL", Function{Name: name, Signature: name + "(url)", Description: description, Example: name + "(" + exampleURL + ")", Answer: answer, Bind: fixed(call)})
}

// urlClass is a set of the roles that a byte can have in a URL.
type urlClass uint16

const (
	urlSlash urlClass = 1 << iota
	urlQuestion
	urlHashMark
	urlColon
	urlAt
	urlAmpersand
	urlEquals
	urlNotInHost
	urlNotInScheme
	urlReserved

	urlQueryOrFragment = urlQuestion | urlHashMark
	urlSeparator       = urlSlash | urlQueryOrFragment
)

var urlClasses = func() (classes [256]urlClass) {
	for c := range classes {
		if !isLetter(byte(c)) && (c < '0' || c > '9') && c != '-' && c != '.' {
			classes[c] = urlNotInScheme | urlReserved
		}
	}
	classes['+'], classes['_'], classes['~'] = urlReserved, urlNotInScheme, urlNotInScheme
	for class, members := range map[urlClass]string{urlSlash: "/", urlQuestion: "?", urlHashMark: "#", urlColon: ":", urlAt: "@",
		urlAmpersand: "&", urlEquals: "=", urlNotInHost: " \t<>%{}|\\^~[];=&"} {
		for _, c := range members {
			classes[c] |= class
		}
	}
	return classes
}()

func isLetter(c byte) bool { return c|0x20 >= 'a' && c|0x20 <= 'z' }

// urlSpan returns how many bytes of s come before the first that is of a class in stop.
func urlSpan(s string, stop urlClass) (n int) {
	for n < len(s) && urlClasses[s[n]]&stop == 0 {
		n++
	}
	return n
}

// urlRange is where a part lies. One that is missing is empty, at the end.
type urlRange struct{ start, end int }

func urlFrom(url string, mark byte) urlRange {
	if at := strings.IndexByte(url, mark); at >= 0 {
		return urlRange{at, len(url)}
	}
	return urlRange{len(url), len(url)}
}

func (r urlRange) afterMark(url string) string { return url[min(r.start+1, r.end):r.end] }

func urlParts(part func(url string) string) *Call {
	return mapSlice(column.TypeString, column.TypeString, func(dst, urls []string) error {
		for i, url := range urls {
			dst[i] = part(url)
		}
		return nil
	})
}

func urlsWithout(part func(url string) urlRange) *Call {
	return rewriteText(column.TypeString, func(text []byte, url string) []byte {
		cut := part(url)
		return append(append(text, url[:cut.start]...), url[cut.end:]...)
	})
}

// urlList is an array of parts of URLs, being appended to cells.
type urlList struct {
	cells []byte
	count int
}

// add stops at the limit of a result, which the levels of a URL can pass by far.
func (l *urlList) add(part string) {
	if len(l.cells) <= budget.MaxValue() {
		l.cells, l.count = column.AppendStringCell(l.cells, part), l.count+1
	}
}

func urlLists(fill func(*urlList, string)) *Call {
	return buildText(column.ArrayOf(column.TypeString), func() rowWriter {
		var list urlList
		return func(text []byte, args []*column.Vector, row int) ([]byte, error) {
			list = urlList{cells: text}
			fill(&list, args[0].Strings[row])
			return column.EndList(list.cells, list.count), nil
		}
	}, column.TypeString)
}

func urlScheme(url string) string {
	if n := urlSpan(url, urlNotInScheme); n < len(url) && url[n] == ':' && isLetter(url[0]) {
		return url[:n]
	}
	return ""
}

// urlAfterScheme returns what follows the // before the host, or the whole URL if there is none.
func urlAfterScheme(url string) (rest string, found bool) {
	if n := urlSpan(url, urlNotInScheme); n > 0 && strings.HasPrefix(url[n:], "://") {
		return url[n+len("://"):], true
	}
	return strings.CutPrefix(url, "//")
}

func urlAuthority(url string) string {
	rest, _ := urlAfterScheme(url)
	return rest[:urlSpan(rest, urlSeparator)]
}

func urlFullPath(url string) string {
	path := url[urlFrom(url, '/').start:]
	if strings.HasPrefix(path, "//") {
		return path[2+urlFrom(path[2:], '/').start:]
	}
	return path
}

func urlFragment(url string) urlRange { return urlFrom(url, '#') }

func urlQuery(url string) urlRange {
	start := urlFrom(url, '?').start
	return urlRange{start, start + urlFragment(url[start:]).start}
}

func urlQueryAndFragment(url string) urlRange {
	if query := urlFrom(url, '?'); query.start < query.end {
		return query
	}
	return urlFragment(url)
}

func urlWWW(url string) urlRange {
	if rest, found := urlAfterScheme(url); found {
		rest = rest[strings.LastIndexByte(rest[:urlSpan(rest, urlSeparator|urlColon)], '@')+1:]
		if start := len(url) - len(rest); len(rest) > len("www.") && strings.HasPrefix(rest, "www.") {
			return urlRange{start, start + len("www.")}
		}
	}
	return urlRange{}
}

// urlLevels yields the members of URLHierarchy.
func urlLevels(url string) iter.Seq[string] {
	return func(yield func(string) bool) {
		rest, found := urlAfterScheme(url)
		if !found || url[0] == '/' || rest == "" {
			if url != "" {
				yield(url)
			}
			return
		}
		for rest != "" {
			if rest = rest[min(urlSpan(rest, urlSeparator)+1, len(rest)):]; !yield(url[:len(url)-len(rest)]) {
				return
			}
			rest = strings.TrimLeft(rest, "/?#")
		}
	}
}

// urlParameters yields each name=value. As in ClickHouse, a name with no value is left out if it ends the URL.
func urlParameters(url string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for rest := url[urlSpan(url, urlQueryOrFragment):]; rest != ""; {
			rest = rest[1:]
			n := urlSpan(rest, urlQueryOrFragment|urlAmpersand|urlEquals)
			if n < len(rest) && rest[n] != '?' {
				if n += urlSpan(rest[n:], urlAmpersand|urlHashMark); !yield(rest[:n]) {
					return
				}
			}
			rest = rest[n:]
		}
	}
}

// urlParameter finds the first name=value of that name.
func urlParameter(url, name string) urlRange {
	const before = urlQueryOrFragment | urlAmpersand
	query := urlFrom(url, '?').start
	for at := urlFragment(url[:query]).start + 1; at+len(name) < len(url); at += urlSpan(url[at:], before) + 1 {
		if end := at + len(name); url[end] == '=' && url[at:end] == name {
			return urlRange{at, end + urlSpan(url[end:], urlAmpersand|urlHashMark)}
		}
	}
	return urlRange{}
}

func urlsWithoutParameters(names *column.Type) *Call {
	return writeText(func(text []byte, args []*column.Vector, row int) ([]byte, error) {
		start := len(text)
		text = append(text, args[0].Strings[row]...)
		remove := func(name string) {
			url := viewOf(text[start:])
			switch cut := urlParameter(url, name); {
			case cut.start == cut.end:
			case strings.HasPrefix(url[cut.end:], "&"):
				text = append(text[:start+cut.start], url[cut.end+1:]...)
			default:
				text = append(text[:start+cut.start-int(flag(url[cut.start-1] == '&'))], url[cut.end:]...)
			}
		}
		if names.Kind != column.Array {
			remove(args[1].Strings[row])
			return text, nil
		}
		for cells := column.ArrayCells(args[1].Strings[row]); cells != ""; {
			if cell := cells.Next(); cell != column.NullCell {
				remove(column.StringOfCell(cell))
			}
		}
		return text, nil
	}, column.TypeString, names)
}

// hexPairAt reads the two hexadecimal digits at s[at:], if there are two.
func hexPairAt(s string, at int) (byte, bool) {
	digit := func(c byte) (byte, bool) {
		if c-'0' <= 9 {
			return c - '0', true
		}
		return c | 0x20 - 'a' + 10, c|0x20-'a' < 6
	}
	if at+2 > len(s) {
		return 0, false
	}
	high, isHigh := digit(s[at])
	low, isLow := digit(s[at+1])
	return high<<4 | low, isHigh && isLow
}

func urlEncoder(form bool) *Call {
	return rewriteText(column.TypeString, func(text []byte, s string) []byte {
		for {
			n := urlSpan(s, urlReserved)
			if text = append(text, s[:n]...); n == len(s) {
				return text
			}
			if form && s[n] == ' ' {
				text = append(text, '+')
			} else {
				text = appendHex(append(text, '%'), s[n:n+1])
			}
			s = s[n+1:]
		}
	})
}

func urlDecoder(form bool) *Call {
	return rewriteText(column.TypeString, func(text []byte, s string) []byte {
		for {
			n, start := urlFrom(s, '%').start, len(text)
			text = append(text, s[:n]...)
			for i := start; form && i < len(text); i++ {
				if text[i] == '+' {
					text[i] = ' '
				}
			}
			if n == len(s) {
				return text
			}
			if b, ok := hexPairAt(s, n+1); ok {
				text, s = append(text, b), s[n+3:]
			} else {
				text, s = append(text, '%'), s[n+1:]
			}
		}
	})
}
