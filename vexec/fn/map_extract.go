package fn

import (
	"strconv"
	"strings"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

func init() {
	const parameters = "(text [, key_value_delimiter [, pair_delimiters [, quote]]])"
	registerFamily(mapsCategory,
		Function{Name: "extractKeyValuePairs", Aliases: []string{"str_to_map", "mapFromString"}, Signature: "extractKeyValuePairs" + parameters,
			Description: `The key:value pairs in a text that may hold noise. Pairs end at a space, comma or semicolon, unless in double quotes.`,
			Example:     `extractKeyValuePairs('noise a:1, b:"x y"')`, Answer: `{"a": "1", "b": "x y"}`, Bind: bindExtractPairs(false)},
		Function{Name: "extractKeyValuePairsWithEscaping", Signature: "extractKeyValuePairsWithEscaping" + parameters,
			Description: `Like extractKeyValuePairs, and reads escapes such as \n and \x41.`,
			Example:     `extractKeyValuePairsWithEscaping('a:\x41')`, Answer: `{"a": "A"}`, Bind: bindExtractPairs(true)})
}

// pairSyntax is how a text sets off its keys and values.
type pairSyntax struct {
	colon, quote byte
	separators   string
	escapes      bool
}

func bindExtractPairs(escapes bool) bindFunc {
	return func(_ *Env, args []Arg) (_ *Call, err error) {
		if len(args) == 0 || len(args) > 4 || !accepts(args[:1], column.TypeString) {
			return nil, nil
		}
		options := []string{":", " ,;", `"`}
		for i, arg := range args[1:] {
			if !accepts([]Arg{arg}, column.TypeString) {
				return nil, nil
			}
			if options[i], err = constantText(arg, "delimiter"); err != nil {
				return nil, err
			}
		}
		if len(options[0]) != 1 || len(options[2]) != 1 || options[0] == options[2] || strings.ContainsAny(options[1], options[0]+options[2]) {
			return nil, sqlerr.New(sqlerr.InvalidParameterValue, "the key-value delimiter and the quote must be one character each, and no delimiter may serve twice")
		}
		syntax := pairSyntax{colon: options[0][0], separators: options[1], quote: options[2][0], escapes: escapes}
		return writeValues(column.MapOf(column.TypeString, column.TypeString), func() rowWriter {
			s := pairScanner{pairSyntax: syntax}
			return func(dst []byte, args []*column.Vector, row int) ([]byte, error) {
				return s.append(dst, args[0].Strings[row]), nil
			}
		}, column.TypeString).ignoring(args[1:]...), nil
	}
}

type pairScanner struct {
	pairSyntax
	rest       string
	key, value []byte
}

func (s *pairScanner) separates(b byte) bool { return strings.IndexByte(s.separators, b) >= 0 }

func (s *pairScanner) accept(b byte) bool {
	if s.rest == "" || s.rest[0] != b {
		return false
	}
	s.rest = s.rest[1:]
	return true
}

func (s *pairScanner) append(dst []byte, text string) []byte {
	for s.rest = text; s.rest != ""; {
		if s.separates(s.rest[0]) || s.rest[0] == s.colon {
			s.rest = s.rest[1:]
			continue
		}
		var ok bool
		if s.key, ok = s.scan(s.key[:0], true); !ok || len(s.key) == 0 || !s.accept(s.colon) {
			continue
		}
		if s.value, ok = s.scan(s.value[:0], false); ok {
			dst = column.AppendStringCell(column.AppendStringCell(dst, viewOf(s.key)), viewOf(s.value))
		}
	}
	return dst
}

// scan appends a key or a value. It returns false if a quote is not closed. What comes before a quote is noise.
func (s *pairScanner) scan(dst []byte, isKey bool) ([]byte, bool) {
	quoted := false
	for s.rest != "" {
		switch b := s.rest[0]; {
		case b == s.quote && quoted:
			s.rest = s.rest[1:]
			return dst, true
		case b == s.quote:
			dst, quoted, s.rest = dst[:0], true, s.rest[1:]
		case !quoted && (s.separates(b) || isKey && b == s.colon):
			return dst, true
		case b == '\\' && s.escapes && len(s.rest) > 1:
			if r, _, rest, err := strconv.UnquoteChar(s.rest, 0); err == nil && r <= 0xFF && s.rest[1] != 'u' && s.rest[1] != 'U' {
				dst, s.rest = append(dst, byte(r)), rest
				break
			}
			if next := s.rest[1]; next != s.quote && next != s.colon && !strings.ContainsRune("'\"`/=", rune(next)) {
				dst = append(dst, b)
			}
			dst, s.rest = append(dst, s.rest[1]), s.rest[2:]
		default:
			dst, s.rest = append(dst, b), s.rest[1:]
		}
	}
	return dst, !quoted
}
