package urls

import (
	"math"
	"strings"

	"golang.org/x/net/publicsuffix"
)

// Host returns a URL's host and what follows it, or nothing if the host has no dot or has a byte that it may not.
func Host(url string) (host, rest string) {
	rest, _ = afterScheme(url)
	for {
		n := before(rest, separator|colon|atSign|notInHost)
		if host, rest = rest[:n], rest[n:]; !strings.HasPrefix(rest, "@") {
			break
		}
		rest = rest[1:]
	}
	if dot := strings.LastIndexByte(host, '.'); dot < 0 || dot == len(host)-1 || rest != "" && classes[rest[0]]&notInHost != 0 {
		return "", ""
	}
	return host, rest
}

// HostRFC is Host that allows a password and an IPv6 address, as RFC 3986 does.
func HostRFC(url string) (host, rest string) {
	authority := Authority(url)
	authority = authority[strings.LastIndexByte(authority, '@')+1:]
	if host, rest, closed := strings.Cut(authority, "]"); closed && strings.HasPrefix(host, "[") {
		return host[1:], rest
	}
	return Host(authority)
}

// Port reads the port in what follows a host.
func Port(afterHost string, fallback int64) (port int64) {
	digits, found := strings.CutPrefix(afterHost[:before(afterHost, separator)], ":")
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

// TopLevel returns a host's last label, or nothing for a numeric address.
func TopLevel(host string) string {
	if dot := strings.LastIndexByte(host, '.'); dot >= 0 && dot+1 < len(host) && host[dot+1] > '9' {
		return host[dot+1:]
	}
	return ""
}

// Site returns a host's last two labels, or three if those two are a public suffix. As in ClickHouse, no longer suffix counts.
func Site(host string) string {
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
