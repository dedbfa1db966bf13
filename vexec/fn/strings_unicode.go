package fn

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	textunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/language"
	"golang.org/x/text/unicode/norm"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

// This file holds ClickHouse's functions that know about UTF-8, in either dialect.

func init() {
	text, integer := column.TypeString, column.TypeInt64
	registerFamily(stringCategory,
		Function{Name: "substringUTF8", Signature: "substringUTF8(string, start [, length])", Description: "Part of a string, in characters from 1. Negative numbers count from the end.",
			Example: "substringUTF8('néé', -2)", Answer: "éé", Bind: bindCut(text, inCharacters.substringFromEitherEnd)},
		Function{Name: "leftUTF8", Signature: "leftUTF8(string, n)", Description: "The first n characters, or all but the last -n.",
			Example: "leftUTF8('éa', 1)", Answer: "é", Bind: fixed(map2(text, integer, text, inCharacters.left))},
		Function{Name: "rightUTF8", Signature: "rightUTF8(string, n)", Description: "The last n characters, or all but the first -n.",
			Example: "rightUTF8('aé', 1)", Answer: "é", Bind: fixed(map2(text, integer, text, inCharacters.right))},
		Function{Name: "leftPadUTF8", Signature: "leftPadUTF8(string, length [, fill])", Description: "Like leftPad, in characters.",
			Example: "leftPadUTF8('é', 3, '·')", Answer: "··é", Bind: inCharacters.bindPad(true, " ")},
		Function{Name: "rightPadUTF8", Signature: "rightPadUTF8(string, length [, fill])", Description: "Like rightPad, in characters.",
			Example: "rightPadUTF8('é', 3, '·')", Answer: "é··", Bind: inCharacters.bindPad(false, " ")},
		Function{Name: "reverseUTF8", Signature: "reverseUTF8(string)", Description: "The characters in reverse order.",
			Example: "reverseUTF8('né')", Answer: "én", Bind: fixed(rewriteText(text, inCharacters.appendReversed))},
		Function{Name: "initcapUTF8", Signature: "initcapUTF8(string)", Description: "Each word with a capital and then small letters.",
			Example: "initcapUTF8('éTÉ')", Answer: "Été", Bind: fixed(rewriteText(text, inCharacters.appendCapitalized))},
		Function{Name: "lowerUTF8", Signature: "lowerUTF8(string)", Description: "The string in lower case, by all of Unicode's rules.",
			Example: "lowerUTF8('É')", Answer: "é", Bind: fixed(lowerCase.inFull(cases.Lower, func(r rune) bool { return r == 'İ' || r == 'Σ' }))},
		Function{Name: "upperUTF8", Signature: "upperUTF8(string)", Description: "The string in upper case, by all of Unicode's rules.",
			Example: "upperUTF8('éß')", Answer: "ÉSS", Bind: fixed(upperCase.inFull(cases.Upper, mayHaveLongCapital))},
		Function{Name: "caseFoldUTF8", Signature: "caseFoldUTF8(string)", Description: "A form of the string that is the same whatever its case.",
			Example: "caseFoldUTF8('Straße')", Answer: "strasse", Bind: fixed(foldingCase(cases.Caser.String))},
		Function{Name: "normalizeUTF8NFKCCasefold", Signature: "normalizeUTF8NFKCCasefold(string)", Description: "The string in the form NFKC, with its case folded and without invisible characters.",
			Example: "normalizeUTF8NFKCCasefold('Ⅳ')", Answer: "iv", Bind: fixed(foldingCase(foldForIdentity))},
		Function{Name: "removeDiacriticsUTF8", Aliases: []string{"removeAccentsUTF8"}, Signature: "removeDiacriticsUTF8(string)", Description: "The string without accents and other combining marks.",
			Example: "removeDiacriticsUTF8('crème')", Answer: "creme", Bind: fixed(buildText(text, newAccentRemover, text))},
		Function{Name: "isValidUTF8", Signature: "isValidUTF8(string)", Description: "1 if the bytes are UTF-8, else 0.",
			Example: "isValidUTF8(unhex('C3'))", Answer: "0", Bind: fixed(test1(text, utf8.ValidString).asUInt8())},
		Function{Name: "isValidASCII", Aliases: []string{"isASCII"}, Signature: "isValidASCII(string)", Description: "1 if all bytes are below 128, else 0.",
			Example: "isValidASCII('é')", Answer: "0", Bind: fixed(test1(text, isAllASCII).asUInt8())},
		Function{Name: "toValidUTF8", Signature: "toValidUTF8(string)", Description: "Replaces each run of bytes that are not UTF-8 by U+FFFD.",
			Example: "toValidUTF8(unhex('61FFFF'))", Answer: "a\uFFFD", Bind: fixed(map1(text, text, repairUTF8))},
		Function{Name: "convertCharset", Signature: "convertCharset(string, from, to)",
			Description: "The text in another encoding: UTF-8, UTF-16LE, UTF-16BE, or one of single bytes such as ISO-8859-1, windows-1251 or KOI8-R.",
			Example:     "convertCharset(unhex('E9'), 'latin1', 'utf-8')", Answer: "é", Bind: fixed(buildText(text, newCharsetConverter, text, text, text))})
	for name, form := range normalForms {
		name := "normalizeUTF8" + name
		registerFamily(stringCategory, Function{Name: name, Signature: name + "(string)", Description: "The string in that normal form of Unicode.",
			Example: name + "('Ω')", Answer: "Ω", Bind: fixed(rewriteText(text, appendNormalized(form)))})
	}
	registerFamily(replacementCategory,
		Function{Name: "overlayUTF8", Signature: "overlayUTF8(string, new, start [, length])", Description: "Replaces part of a string, in characters. A negative start counts from the end.",
			Example: "overlayUTF8('éab', 'X', -2)", Answer: "éXb", Bind: inCharacters.bindOverlay(text, true)},
		Function{Name: "translateUTF8", Signature: "translateUTF8(string, from, to)", Description: "The same as translate.",
			Example: "translateUTF8('né', 'é', 'e')", Answer: "ne", Bind: fixed(buildText(text, newTranslator, text, text, text))})
}

var normalForms = map[string]norm.Form{"NFC": norm.NFC, "NFD": norm.NFD, "NFKC": norm.NFKC, "NFKD": norm.NFKD}

// appendNormalized gives the form an empty slice, lest it combine s with the row before.
func appendNormalized(form norm.Form) func(text []byte, s string) []byte {
	return func(text []byte, s string) []byte {
		if isAllASCII(s) {
			return append(text, s...)
		}
		return append(text, form.AppendString(text[len(text):], s)...)
	}
}

func repairUTF8(s string) (string, error) {
	if utf8.ValidString(s) {
		return s, nil
	}
	return strings.ToValidUTF8(s, string(utf8.RuneError)), nil
}

// inFull leaves to a Caser only the strings with a letter that has no one counterpart.
func (c letterCase) inFull(newCaser func(language.Tag, ...cases.Option) cases.Caser, isSpecial func(rune) bool) *Call {
	return perWorker(func() *Call {
		caser := newCaser(language.Und)
		return c.call(func(text []byte, s string) []byte {
			if strings.ContainsFunc(s, isSpecial) {
				return append(text, caser.String(s)...)
			}
			return c.appendCharacters(text, s)
		})
	})
}

func mayHaveLongCapital(r rune) bool {
	return r == 'ß' || r == 'ŉ' || r == 'ǰ' || r == 'ΐ' || r == 'ΰ' || r == 'և' || r >= 0x1E96 && r <= 0x1E9A || r >= 0x1F50 && r <= 0x1FFC || r >= 0xFB00 && r <= 0xFB17
}

// isIgnorable is Unicode's Default_Ignorable_Code_Point.
func isIgnorable(r rune) bool {
	isVisibleFormat := unicode.Is(unicode.Prepended_Concatenation_Mark, r) || r >= 0xFFF9 && r <= 0xFFFB || r >= 0x13430 && r <= 0x1343F
	return unicode.In(r, unicode.Other_Default_Ignorable_Code_Point, unicode.Cf, unicode.Variation_Selector) && !isVisibleFormat
}

func appendWithout(text []byte, s string, drop func(rune) bool) []byte {
	for s != "" {
		r, size := utf8.DecodeRuneInString(s)
		if !drop(r) {
			text = append(text, s[:size]...)
		}
		s = s[size:]
	}
	return text
}

func foldingCase(fold func(cases.Caser, string) string) *Call {
	return perWorker(func() *Call {
		caser := cases.Fold()
		return rewriteText(column.TypeString, func(text []byte, s string) []byte {
			if isAllASCII(s) {
				return lowerCase.append(text, s, inBytes)
			}
			return append(text, fold(caser, s)...)
		})
	})
}

// foldForIdentity is Unicode's NFKC_Casefold.
func foldForIdentity(caser cases.Caser, s string) string {
	return norm.NFKC.String(caser.String(norm.NFKC.String(viewOf(appendWithout(nil, s, isIgnorable)))))
}

func newAccentRemover() rowWriter {
	var apart, kept []byte
	return func(text []byte, args []*column.Vector, row int) ([]byte, error) {
		s := args[0].Strings[row]
		if isAllASCII(s) {
			return append(text, s...), nil
		}
		apart = norm.NFD.AppendString(apart[:0], s)
		kept = appendWithout(kept[:0], viewOf(apart), func(r rune) bool { return unicode.Is(unicode.Mn, r) })
		return append(text, norm.NFC.Bytes(kept)...), nil
	}
}

func findCharset(name string) (encoding.Encoding, error) {
	plain := strings.NewReplacer("-", "", "_", "", " ", "", "windows", "cp", "ibm code page", "cp", "ibm", "cp")
	key := func(name string) string { return plain.Replace(strings.ToLower(name)) }
	switch key(name) {
	case "utf8":
		return textunicode.UTF8, nil
	case "utf16":
		return textunicode.UTF16(textunicode.LittleEndian, textunicode.UseBOM), nil
	case "utf16le":
		return textunicode.UTF16(textunicode.LittleEndian, textunicode.IgnoreBOM), nil
	case "utf16be":
		return textunicode.UTF16(textunicode.BigEndian, textunicode.IgnoreBOM), nil
	case "latin1":
		return charmap.ISO8859_1, nil
	}
	for _, charset := range charmap.All {
		if table, ok := charset.(*charmap.Charmap); ok && key(table.String()) == key(name) {
			return table, nil
		}
	}
	return nil, sqlerr.Unsupported("the encoding %q", column.Excerpt(name))
}

func newCharsetConverter() rowWriter {
	sources, targets := textCache[encoding.Encoding]{compile: findCharset}, textCache[encoding.Encoding]{compile: findCharset}
	return func(text []byte, args []*column.Vector, row int) ([]byte, error) {
		from, err := sources.get(args[1].Strings[row])
		if err != nil {
			return text, err
		}
		to, err := targets.get(args[2].Strings[row])
		if err != nil {
			return text, err
		}
		s, err := from.NewDecoder().String(args[0].Strings[row])
		if err != nil {
			return text, errInvalidBytes
		}
		if s, err = to.NewEncoder().String(s); err != nil {
			return text, sqlerr.New(sqlerr.UntranslatableCharacter, "a character has no equivalent in encoding %q", args[2].Strings[row])
		}
		return append(text, s...), nil
	}
}
