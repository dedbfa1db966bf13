package source

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/pgch/pgch/sqlerr"
)

// maxExpansion bounds the bytes of the names that braces stand for.
const maxExpansion = 1 << 20

var (
	braces      = regexp.MustCompile(`\{[^{}]*(?:,|\.\.)[^{}]*\}`)
	numberRange = regexp.MustCompile(`^(\d{1,18})\.\.(\d{1,18})$`)
	queryStart  = regexp.MustCompile(`\?[\w.&-]+=`)
	wildcards   = regexp.MustCompile(`\*\*/|\*\*|\*|\?|` + braces.String())

	errHugePattern = sqlerr.New(sqlerr.ProgramLimitExceeded, "the braces in the pattern stand for more than %d bytes of names", maxExpansion)
)

func hasPattern(name string) bool { return wildcards.MatchString(name) }

// cutQuery parts a URL from its query. A question mark that no "name=" follows is a wildcard.
func cutQuery(name string) (before, query string) {
	if at := queryStart.FindStringIndex(name); at != nil && strings.Contains(name, "://") {
		return name[:at[0]], name[at[0]+1:]
	}
	return name, ""
}

// choices lists what "{a,b}" or "{08..11}" stands for.
func choices(group string) ([]string, error) {
	inner := group[1 : len(group)-1]
	ends := numberRange.FindStringSubmatch(inner)
	if ends == nil {
		return strings.Split(inner, ","), nil
	}
	first, _ := strconv.Atoi(ends[1])
	last, _ := strconv.Atoi(ends[2])
	width := 0
	for _, end := range ends[1:] {
		if len(end) > 1 && end[0] == '0' {
			width = max(width, len(end))
		}
	}
	var all []string
	for n, size := min(first, last), 0; n <= max(first, last); n++ {
		all = append(all, fmt.Sprintf("%0*d", width, n))
		if size += len(all[len(all)-1]); size > maxExpansion {
			return nil, errHugePattern
		}
	}
	return all, nil
}

// expand lists the names that the braces in a pattern stand for.
func expand(pattern string) ([]string, error) {
	names, done, size := []string{""}, 0, 0
	for _, at := range braces.FindAllStringIndex(pattern, -1) {
		options, err := choices(pattern[at[0]:at[1]])
		if err != nil {
			return nil, err
		}
		var longer []string
		for _, name := range names {
			for _, option := range options {
				longer = append(longer, name+pattern[done:at[0]]+option)
				if size += len(longer[len(longer)-1]) + len(pattern) - at[1] + 1; size > maxExpansion {
					return nil, errHugePattern
				}
			}
		}
		names, done = longer, at[1]
	}
	for i := range names {
		names[i] += pattern[done:]
	}
	return names, nil
}

// matcher is a compiled pattern.
type matcher struct {
	*regexp.Regexp
	// prefix begins every name that matches.
	prefix string
}

var wildcardExpressions = map[string]string{"**/": `(?:.*/)?`, "**": `.*`, "*": `[^/]*`, "?": `[^/]`}

func compile(pattern string) (m matcher, err error) {
	var b strings.Builder
	m.prefix = pattern
	done := 0
	for _, at := range wildcards.FindAllStringIndex(pattern, -1) {
		m.prefix = m.prefix[:min(len(m.prefix), at[0])]
		b.WriteString(regexp.QuoteMeta(pattern[done:at[0]]))
		wildcard := pattern[at[0]:at[1]]
		if done = at[1]; wildcard[0] != '{' {
			b.WriteString(wildcardExpressions[wildcard])
			continue
		}
		options, err := choices(wildcard)
		if err != nil {
			return m, err
		}
		for i, option := range options {
			options[i] = strings.NewReplacer(`\*`, wildcardExpressions["*"], `\?`, wildcardExpressions["?"]).Replace(regexp.QuoteMeta(option))
		}
		if fmt.Fprintf(&b, "(?:%s)", strings.Join(options, "|")); b.Len() > maxExpansion {
			return m, errHugePattern
		}
	}
	if m.Regexp, err = regexp.Compile(`(?s)^` + b.String() + regexp.QuoteMeta(pattern[done:]) + `$`); err != nil {
		return m, sqlerr.New(sqlerr.InvalidParameterValue, "the pattern is too complex, or is not UTF-8")
	}
	return m, nil
}
