package sql

import "strings"

// role is how far a word is from being an ordinary name. ClickHouse reserves
// almost nothing, so only the words that give a statement its shape are reserved here.
type role uint8

const (
	ordinary role = iota
	// contextual words have a meaning in some places. The printer quotes them.
	contextual
	// connective words may follow an expression or a table, so they are aliases only after AS.
	connective
	// reserved words are names only when quoted, or after AS or a dot.
	reserved
)

type keyword struct {
	word string
	role role
}

// longestKeyword is the length of current_timestamp.
const longestKeyword = 17

var keywords = func() map[string]keyword {
	words := [...]string{
		// Listed only so that reading them in capitals does not allocate.
		ordinary: "begin by commit copy drop insert rollback set show",
		contextual: `all anti any array asof cast check constraint cube current current_catalog current_date
			current_role current_schema current_time current_timestamp current_user database default exclude exists
			final foreign format function global grouping groups if index interval lateral local localtime
			localtimestamp only partition paste primary projection range recursive rollup row rows sample semi
			session_user settings some table top unbounded unique values variadic operator`,
		connective: `asc between collate cross desc end full ilike inner isnull left like natural notnull offset
			outer prewhere qualify returning right similar tablesample to window`,
		reserved: `and as case create distinct else except false fetch for from group having in intersect into is
			join limit not null on or order select then true union using when where with`,
	}
	table := map[string]keyword{}
	for r, list := range words {
		for word := range strings.FieldsSeq(list) {
			table[word] = keyword{word, role(r)}
		}
	}
	return table
}()

// lookupWord returns a word in lower case, and its role.
func lookupWord(word string) (string, role) {
	var buf [longestKeyword]byte
	lower := appendLower(buf[:0], word)
	if k, ok := keywords[string(lower)]; ok {
		return k.word, k.role
	}
	if string(lower) == word {
		return word, ordinary
	}
	return string(lower), ordinary
}

// appendLower folds only ASCII letters, as PostgreSQL does in a UTF-8 database.
func appendLower(dst []byte, s string) []byte {
	for _, c := range []byte(s) {
		if c-'A' < 26 {
			c |= 0x20
		}
		dst = append(dst, c)
	}
	return dst
}

func lower(s string) string { return string(appendLower(nil, s)) }

// upper is the inverse of lower, which folds only ASCII.
func upper(s string) string {
	b := []byte(s)
	for i, c := range b {
		if 'a' <= c && c <= 'z' {
			b[i] -= 'a' - 'A'
		}
	}
	return string(b)
}
