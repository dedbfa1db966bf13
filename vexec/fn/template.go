package fn

import (
	"strings"
	"unicode/utf8"

	"github.com/pgch/pgch/column"
)

// This file holds what the templates of to_char, to_date, to_timestamp and
// to_number share. A worker compiles each template once.

func init() {
	text := column.TypeString
	registerFamily(conversionCategory,
		Function{Name: "to_char", Signature: "to_char(time, interval or number, template)",
			Description: "The value as text, laid out by one of PostgreSQL's templates.",
			Example:     "to_char(" + exampleTime + ", 'FMDay DD Mon HH24:MI')", Answer: "Thursday 29 Feb 13:47", Bind: bindToChar},
		Function{Name: "to_date", Signature: "to_date(string, template)", Description: "Reads a date laid out by a template.",
			Example: "to_date('29 Feb 2024', 'DD Mon YYYY')", Answer: "2024-02-29",
			Bind: func(env *Env, args []Arg) (*Call, error) { return fixed(readingTime(column.TypeDate, nil))(env, args) }},
		Function{Name: "to_number", Signature: "to_number(string, template)", Description: "Reads a numeric laid out by a template.",
			Example: "to_number('12,454.8-', '99G999D9S')", Answer: "-12454.8",
			Bind: fixed(withTemplate(column.TypeNumeric, text, compileNumberTemplate, func() templateWriter[*numberTemplate] { return new(numberReader).write }))})
}

func bindToChar(env *Env, args []Arg) (*Call, error) {
	if len(args) != 2 || !accepts(args[1:], column.TypeString) {
		return nil, nil
	}
	switch t := asInterval(args[0]).Type; {
	case t.Kind == column.Interval:
		return printingTime(column.TypeInterval, nil), nil
	case t.Kind == column.Timestamp:
		return printingTime(column.TypeTimestamp, nil).oncePerUnit(finestUnit(args[1]), nil), nil
	case isTemporal(t):
		return printingTime(column.TypeTimestampTZ, env.session()).oncePerUnit(finestUnit(args[1]), env.session()), nil
	case t.IsFloat():
		return printingNumber(t.WithNullable(false)), nil
	case t.IsNumber():
		return printingNumber(column.TypeNumeric), nil
	}
	return nil, nil
}

// templateWriter appends the result for a row of a Flat vector.
type templateWriter[T any] func(text []byte, template T, v *column.Vector, row int) ([]byte, error)

// withTemplate returns the call of a function of a value and a template.
func withTemplate[T any](result, from *column.Type, compile func(string) (T, error), newWriter func() templateWriter[T]) *Call {
	return buildText(result, func() rowWriter {
		templates, write := textCache[T]{compile: compile}, newWriter()
		return func(text []byte, args []*column.Vector, row int) ([]byte, error) {
			template, err := templates.get(args[1].Strings[row])
			if err != nil {
				return text, err
			}
			return write(text, template, args[0], row)
		}
	}, from, column.TypeString).orNull()
}

// cutKeyword returns the first of keywords that s starts with, in upper or in lower case.
func cutKeyword(s string, keywords []string) (keyword, rest string) {
	for _, keyword := range keywords {
		if written := s[:min(len(s), len(keyword))]; written == keyword || strings.EqualFold(written, keyword) && written == strings.ToLower(keyword) {
			return keyword, s[len(keyword):]
		}
	}
	return "", s
}

// cutPlain reads one character that is no keyword, or all that stands between double quotes.
func cutPlain(s string) (plain string, quoted bool, rest string) {
	if s[0] != '"' {
		if strings.HasPrefix(s, `\"`) {
			s = s[1:]
		}
		_, size := utf8.DecodeRuneInString(s)
		return s[:size], false, s[size:]
	}
	var text []byte
	for s = s[1:]; s != "" && s[0] != '"'; s = s[1:] {
		if s[0] == '\\' && len(s) > 1 {
			s = s[1:]
		}
		text = append(text, s[0])
	}
	return string(text), true, s[min(len(s), 1):]
}

// skipCharacters drops up to n characters.
func skipCharacters(s string, n int) string { return s[inCharacters.offset(s, int64(n)):] }

// appendOrdinal appends the st, nd, rd or th for a number that ends in the given digits.
func appendOrdinal(text []byte, digits string, upper bool) []byte {
	suffix := "th"
	if n := len(digits); n > 0 && digits[n-1] >= '1' && digits[n-1] <= '3' && (n == 1 || digits[n-2] != '1') {
		suffix = []string{"st", "nd", "rd"}[digits[n-1]-'1']
	}
	if upper {
		return upperCase.append(text, suffix, inBytes)
	}
	return append(text, suffix...)
}

// appendRoman takes a number from 1 to 3999.
func appendRoman(text []byte, n int64, upper bool) []byte {
	letters := "mdclxvi"
	if upper {
		letters = "MDCLXVI"
	}
	for one, unit := 0, int64(1000); unit > 0; one, unit = one+2, unit/10 {
		digit := n / unit % 10
		if digit%5 == 4 {
			text = append(text, letters[one], letters[one-1-int(digit/5)])
			continue
		}
		if digit >= 5 {
			text = append(text, letters[one-1])
		}
		for range digit % 5 {
			text = append(text, letters[one])
		}
	}
	return text
}

func appendSpaces(text []byte, n int) []byte {
	for range n {
		text = append(text, ' ')
	}
	return text
}
