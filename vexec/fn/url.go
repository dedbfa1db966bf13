package fn

import (
	"strings"

	"github.com/pgch/pgch/budget"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/vexec/fn/urls"
)

const exampleURL = "'https://www.example.com:8080/a/b?x=1&y=2#top'"

func init() {
	for _, f := range []struct {
		name, description, answer string
		part                      func(url string) string
	}{
		{"protocol", "A URL's scheme.", "https", urls.Scheme},
		{"netloc", "A URL's user, password, host and port.", "www.example.com:8080", urls.Authority},
		{"path", "A URL's path, without the query and the fragment.", "/a/b", urls.Path},
		{"pathFull", "A URL's path, query and fragment.", "/a/b?x=1&y=2#top", urls.FullPath},
		{"queryString", "A URL's query, without the question mark.", "x=1&y=2", func(url string) string { return urls.Query(url).AfterMark(url) }},
		{"fragment", "A URL's fragment, without the #.", "top", func(url string) string { return urls.Fragment(url).AfterMark(url) }},
		{"queryStringAndFragment", "A URL's query and fragment.", "x=1&y=2#top", func(url string) string {
			return strings.TrimPrefix(url[urls.QueryAndFragment(url).Start:], "?")
		}},
		{"cutFragment", "A URL without its fragment.", "https://www.example.com:8080/a/b?x=1&y=2", func(url string) string { return url[:urls.Fragment(url).Start] }},
		{"cutQueryStringAndFragment", "A URL without its query and fragment.", "https://www.example.com:8080/a/b",
			func(url string) string { return url[:urls.QueryAndFragment(url).Start] }},
	} {
		registerURLFunction(f.name, f.description, f.answer, urlParts(f.part))
	}
	registerURLFunction("cutQueryString", "A URL without its query.", "https://www.example.com:8080/a/b#top", urlsWithout(urls.Query))
	registerURLFunction("cutWWW", "A URL without the 'www.' that starts its host.", "https://example.com:8080/a/b?x=1&y=2#top", urlsWithout(urls.WWW))
	registerURLFunction("extractURLParameters", "Each name=value of a URL's query and fragment, not decoded.", "{x=1,y=2}", urlLists(func(list *urlList, url string) {
		for parameter := range urls.Parameters(url) {
			list.add(parameter)
		}
	}))
	registerURLFunction("extractURLParameterNames", "The names in extractURLParameters.", "{x,y}", urlLists(func(list *urlList, url string) {
		for parameter := range urls.Parameters(url) {
			name, _, _ := strings.Cut(parameter, "=")
			list.add(name)
		}
	}))
	registerURLFunction("URLPathHierarchy", "URLHierarchy without the scheme and the host.", "{/a/,/a/b?,/a/b?x=1&y=2#,/a/b?x=1&y=2#top}", urlLists(func(list *urlList, url string) {
		root := -1
		for level := range urls.Levels(url) {
			if root < 0 {
				root = len(level) - 1
			} else {
				list.add(level[root:])
			}
		}
	}))
	registerHostFunctions()
	text := column.TypeString
	registerFamily(urlCategory,
		Function{Name: "URLHierarchy", Signature: "URLHierarchy(url)", Description: "The URL cut after each /, ? and # that follows its host, and then whole.",
			Example: "URLHierarchy('http://a.b/c/d')", Answer: "{http://a.b/,http://a.b/c/,http://a.b/c/d}", Bind: fixed(urlLists(func(list *urlList, url string) {
				for level := range urls.Levels(url) {
					list.add(level)
				}
			}))},
		Function{Name: "extractURLParameter", Signature: "extractURLParameter(url, name)", Description: "The value of the first parameter of that name, not decoded.",
			Example: "extractURLParameter(" + exampleURL + ", 'y')", Answer: "2", Bind: fixed(map2(text, text, text, func(url, name string) (string, error) {
				found := urls.Parameter(url, name)
				return url[min(found.Start+len(name)+1, found.End):found.End], nil
			}))},
		Function{Name: "cutURLParameter", Signature: "cutURLParameter(url, name or names)", Description: "The URL without the first parameter of each name.",
			Example: "cutURLParameter('/a?x=1&y=2', 'x')", Answer: "/a?y=2", Bind: fixed(urlsWithoutParameters(text), urlsWithoutParameters(column.ArrayOf(text)))},
		Function{Name: "encodeURLComponent", Signature: "encodeURLComponent(string)", Description: "Writes all but letters, digits and -_.~ as %XX.",
			Example: "encodeURLComponent('a b/c')", Answer: "a%20b%2Fc", Bind: fixed(percentCoding(urls.AppendEncoded, false))},
		Function{Name: "encodeURLFormComponent", Signature: "encodeURLFormComponent(string)", Description: "Like encodeURLComponent, with + for a space.",
			Example: "encodeURLFormComponent('a b/c')", Answer: "a+b%2Fc", Bind: fixed(percentCoding(urls.AppendEncoded, true))},
		Function{Name: "decodeURLComponent", Signature: "decodeURLComponent(string)", Description: "Reads each %XX as a byte.",
			Example: "decodeURLComponent('a+b%2Fc')", Answer: "a+b/c", Bind: fixed(percentCoding(urls.AppendDecoded, false))},
		Function{Name: "decodeURLFormComponent", Signature: "decodeURLFormComponent(string)", Description: "Like decodeURLComponent, and reads + as a space.",
			Example: "decodeURLFormComponent('a+b%2Fc')", Answer: "a b/c", Bind: fixed(percentCoding(urls.AppendDecoded, true))},
	)
}

func registerURLFunction(name, description, answer string, call *Call) {
	registerFamily(urlCategory, Function{Name: name, Signature: name + "(url)", Description: description, Example: name + "(" + exampleURL + ")", Answer: answer, Bind: fixed(call)})
}

func urlParts(part func(url string) string) *Call {
	return mapSlice(column.TypeString, column.TypeString, func(dst, src []string) error {
		for i, url := range src {
			dst[i] = part(url)
		}
		return nil
	})
}

func urlsWithout(part func(url string) urls.Range) *Call {
	return rewriteText(column.TypeString, func(text []byte, url string) []byte {
		cut := part(url)
		return append(append(text, url[:cut.Start]...), url[cut.End:]...)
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

func urlsWithoutParameters(names *column.Type) *Call {
	return writeText(func(text []byte, args []*column.Vector, row int) ([]byte, error) {
		start := len(text)
		text = append(text, args[0].Strings[row]...)
		remove := func(name string) {
			url := viewOf(text[start:])
			switch cut := urls.Parameter(url, name); {
			case cut.Start == cut.End:
			case strings.HasPrefix(url[cut.End:], "&"):
				text = append(text[:start+cut.Start], url[cut.End+1:]...)
			default:
				text = append(text[:start+cut.Start-int(flag(url[cut.Start-1] == '&'))], url[cut.End:]...)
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

func percentCoding(code func(text []byte, s string, form bool) []byte, form bool) *Call {
	return writeText(func(text []byte, args []*column.Vector, row int) ([]byte, error) {
		return code(text, args[0].Strings[row], form), nil
	}, column.TypeString)
}

func registerHostFunctions() {
	withoutWWW := func(host string) string { return strings.TrimPrefix(host, "www.") }
	for _, reading := range []struct {
		suffix, note string
		split        func(url string) (host, rest string)
	}{
		{"", "", urls.Host},
		{"RFC", " It allows a password and an IPv6 address, as RFC 3986 does.", urls.HostRFC},
	} {
		for _, f := range []struct {
			name, description, answer string
			part                      func(host string) string
		}{
			{"domain", "A URL's host, if that has a dot in it.", "www.example.com", func(host string) string { return host }},
			{"domainWithoutWWW", "Like domain, without a leading 'www.'.", "example.com", withoutWWW},
			{"topLevelDomain", "The last label of a URL's host.", "com", urls.TopLevel},
			{"firstSignificantSubdomain", "The label of a URL's host before its public suffix, such as com or co.uk.", "example", func(host string) string {
				label, _, _ := strings.Cut(urls.Site(withoutWWW(host)), ".")
				return label
			}},
			{"cutToFirstSignificantSubdomain", "A URL's host from its firstSignificantSubdomain on.", "example.com", func(host string) string { return urls.Site(withoutWWW(host)) }},
			{"cutToFirstSignificantSubdomainWithWWW", "Like cutToFirstSignificantSubdomain, but www may be that label.", "example.com", urls.Site},
		} {
			registerURLFunction(f.name+reading.suffix, f.description+reading.note, f.answer, urlParts(func(url string) string {
				host, _ := reading.split(url)
				return f.part(host)
			}))
		}
		name := "port" + reading.suffix
		port := func(url string, fallback int64) (int64, error) {
			_, rest := reading.split(url)
			return urls.Port(rest, fallback), nil
		}
		registerFamily(urlCategory, Function{Name: name, Signature: name + "(url [, default])", Description: "A URL's port, else the default, else 0." + reading.note,
			Example: name + "(" + exampleURL + ")", Answer: "8080", Bind: func(env *Env, args []Arg) (*Call, error) {
				if len(args) == 2 && accepts(args, column.TypeString, column.TypeInt64) {
					return map2(column.TypeString, column.TypeUInt16, column.TypeUInt16, port), nil
				}
				return fixed(map1(column.TypeString, column.TypeUInt16, func(url string) (int64, error) { return port(url, 0) }))(env, args)
			}})
	}
}
