package fn

import (
	"strings"

	"github.com/pgch/pgch/column"
)

// These functions cut a URL as ClickHouse does: they validate little, and give an empty string for a part that is missing.

func init() {
	const example = "('https://www.example.com:8080/a/b?x=1')"
	for _, f := range []struct {
		name, description, answer string
		cut                       func(url string) string
	}{
		{"protocol", "A URL's scheme.", "https", urlScheme},
		{"domain", "A URL's host, if that has a dot in it.", "www.example.com", urlHost},
		{"domainWithoutWWW", "Like domain, without a leading 'www.'.", "example.com",
			func(url string) string { return strings.TrimPrefix(urlHost(url), "www.") }},
		{"path", "A URL's path, without the query and the fragment.", "/a/b", urlPath},
	} {
		Register(Function{Name: f.name, Signature: f.name + "(url)", Description: f.description, Example: f.name + example, Answer: f.answer,
			Bind: fixed(mapSlice(column.TypeString, column.TypeString, func(dst, urls []string) error {
				for i, url := range urls {
					dst[i] = f.cut(url)
				}
				return nil
			}))})
	}
}

func isLetter(c byte) bool { return c|0x20 >= 'a' && c|0x20 <= 'z' }

// cutScheme splits url after the longest start that could be a scheme.
func cutScheme(url string) (scheme, rest string) {
	n := 0
	for n < len(url) && (isLetter(url[n]) || n > 0 && strings.IndexByte("0123456789+-.", url[n]) >= 0) {
		n++
	}
	return url[:n], url[n:]
}

func urlScheme(url string) string {
	if scheme, rest := cutScheme(url); strings.HasPrefix(rest, ":") {
		return scheme
	}
	return ""
}

// upToAny returns what comes before the first of some characters, or all of s.
func upToAny(s, characters string) string {
	if at := strings.IndexAny(s, characters); at >= 0 {
		return s[:at]
	}
	return s
}

func urlHost(url string) string {
	if _, rest := cutScheme(url); strings.HasPrefix(rest, "://") {
		url = rest[1:]
	}
	host := upToAny(strings.TrimPrefix(url, "//"), ":/?#")
	if strings.ContainsAny(host, " \t<>%{}|\\^~[];=&") {
		return ""
	}
	host = host[strings.LastIndexByte(host, '@')+1:]
	if dot := strings.LastIndexByte(host, '.'); dot < 0 || dot == len(host)-1 {
		return ""
	}
	return host
}

func urlPath(url string) string {
	at := strings.IndexByte(url, '/')
	if at >= 0 && strings.HasPrefix(url[at:], "//") {
		url = url[at+2:]
		at = strings.IndexByte(url, '/')
	}
	if at < 0 {
		return ""
	}
	return upToAny(url[at:], "?#")
}
