package fn

import (
	"math"
	"strings"

	"golang.org/x/net/publicsuffix"

	"github.com/pgch/pgch/column"
)

func init() {
	withoutWWW := func(host string) string { return strings.TrimPrefix(host, "www.") }
	for _, reading := range []struct {
		suffix, note string
		split        func(url string) (host, rest string)
	}{
		{"", "", urlHost},
		{"RFC", " It allows a password and an IPv6 address, as RFC 3986 does.", urlHostRFC},
	} {
		for _, f := range []struct {
			name, description, answer string
			part                      func(host string) string
		}{
			{"domain", "A URL's host, if that has a dot in it.", "www.example.com", func(host string) string { return host }},
			{"domainWithoutWWW", "Like domain, without a leading 'www.'.", "example.com", withoutWWW},
			{"topLevelDomain", "The last label of a URL's host.", "com", urlTopLevel},
			{"firstSignificantSubdomain", "The label of a URL's host before its public suffix, such as com or co.uk.", "example", func(host string) string {
				site := urlSite(withoutWWW(host))
				return site[:urlFrom(site, '.').start]
			}},
			{"cutToFirstSignificantSubdomain", "A URL's host from its firstSignificantSubdomain on.", "example.com", func(host string) string { return urlSite(withoutWWW(host)) }},
			{"cutToFirstSignificantSubdomainWithWWW", "Like cutToFirstSignificantSubdomain, but www may be that label.", "example.com", urlSite},
		} {
			registerURLFunction(f.name+reading.suffix, f.description+reading.note, f.answer, urlParts(func(url string) string {
				host, _ := reading.split(url)
				return f.part(host)
			}))
		}
		name := "port" + reading.suffix
		port := func(url string, fallback int64) (int64, error) {
			_, rest := reading.split(url)
			return urlPort(rest, fallback), nil
		}
		registerFamily("URL", Function{Name: name, Signature: name + "(url [, default])", Description: "A URL's port, else the default, else 0." + reading.note,
			Example: name + "(" + exampleURL + ")", Answer: "8080", Bind: func(env *Env, args []Arg) (*Call, error) {
				if len(args) == 2 && accepts(args, column.TypeString, column.TypeInt64) {
					return map2(column.TypeString, column.TypeUInt16, column.TypeUInt16, port), nil
				}
				return fixed(map1(column.TypeString, column.TypeUInt16, func(url string) (int64, error) { return port(url, 0) }))(env, args)
			}})
	}
}

// urlHost returns a URL's host and what follows it, or nothing if the host has no dot or has a byte that it may not.
func urlHost(url string) (host, rest string) {
	rest, _ = urlAfterScheme(url)
	for {
		n := urlSpan(rest, urlSeparator|urlColon|urlAt|urlNotInHost)
		if host, rest = rest[:n], rest[n:]; !strings.HasPrefix(rest, "@") {
			break
		}
		rest = rest[1:]
	}
	if dot := strings.LastIndexByte(host, '.'); dot < 0 || dot == len(host)-1 || rest != "" && urlClasses[rest[0]]&urlNotInHost != 0 {
		return "", ""
	}
	return host, rest
}

func urlHostRFC(url string) (host, rest string) {
	authority := urlAuthority(url)
	authority = authority[strings.LastIndexByte(authority, '@')+1:]
	if host, rest, closed := strings.Cut(authority, "]"); closed && strings.HasPrefix(host, "[") {
		return host[1:], rest
	}
	return urlHost(authority)
}

func urlPort(afterHost string, fallback int64) (port int64) {
	digits, found := strings.CutPrefix(afterHost[:urlSpan(afterHost, urlSeparator)], ":")
	if !found || digits == "" {
		return fallback
	}
	for i := range len(digits) {
		if port = port*10 + int64(digits[i]-'0'); digits[i]-'0' > 9 || port > math.MaxUint16 {
			return fallback
		}
	}
	return port
}

// urlTopLevel gives nothing for a numeric address.
func urlTopLevel(host string) string {
	if dot := strings.LastIndexByte(host, '.'); dot >= 0 && dot+1 < len(host) && host[dot+1] > '9' {
		return host[dot+1:]
	}
	return ""
}

// urlSite returns a host's last two labels, or three if those two are a public suffix. As in ClickHouse, no longer suffix counts.
func urlSite(host string) string {
	labelBefore := func(start int) int { return strings.LastIndexByte(host[:max(start-1, 0)], '.') + 1 }
	start := labelBefore(labelBefore(len(host) + 1))
	if start > 0 && isPublicSuffix(host[start:]) {
		start = labelBefore(start)
	}
	return host[start:]
}

func isPublicSuffix(labels string) bool {
	suffix, _ := publicsuffix.PublicSuffix(labels)
	return suffix == labels
}
