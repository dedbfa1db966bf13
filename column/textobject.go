package column

import (
	"math"
	"strconv"
	"unicode/utf8"

	"github.com/pgch/pgch/sqlerr"
)

// This file has the text of the types that PostgreSQL's catalogs are made of.

func objectEncoder(t *Type, opts TextOptions) Encoder {
	if !t.NamesObjects() {
		return encodeInt
	}
	return func(dst []byte, v *Vector, row int) []byte {
		oid := uint32(v.Int(row))
		if builtIn := pgTypesByOID[oid]; builtIn != nil && t.Flavor == oidRegType {
			return append(dst, builtIn.SQLName...)
		}
		if oid == 0 {
			return append(dst, '-')
		}
		if opts.Objects != nil {
			if name, ok := opts.Objects.ObjectName(t, oid); ok {
				return append(dst, name...)
			}
		}
		return encodeInt(dst, v, row)
	}
}

func objectParser(t *Type, opts TextOptions) func(string) (int64, error) {
	return func(s string) (int64, error) {
		rest := cursor(s)
		isNumber := rest.digits() != "" && rest == ""
		// Unquoted, char means character.
		switch builtIn := pgTypesByName[s]; {
		case isNumber || !t.NamesObjects():
			return parseOID(t, s)
		case s == "-":
			return 0, nil
		case t.Flavor == oidRegType && builtIn != nil && s != "char":
			return int64(builtIn.OID), nil
		case opts.Objects == nil:
			return 0, sqlerr.Unsupported("a name for a value of type %s here", t.PGName())
		}
		oid, err := opts.Objects.ObjectOID(t, s)
		return int64(oid), err
	}
}

// parseOID takes a negative integer for the OID with the same bits.
func parseOID(t *Type, s string) (int64, error) {
	x, err := strconv.ParseInt(trimSpaces(s), 10, 64)
	switch {
	case x < math.MinInt32 || x > math.MaxUint32:
		return 0, rangeError(t, s)
	case err != nil:
		return 0, syntaxError(t, s)
	}
	return int64(uint32(x)), nil
}

// parseName cuts off what does not fit, between characters.
func parseName(s string) (string, error) {
	end := min(len(s), MaxNameLength)
	for end > 0 && end < len(s) && !utf8.RuneStart(s[end]) {
		end--
	}
	return s[:end], nil
}

func parseQChar(s string) (string, error) {
	if s != "" && s[0] >= utf8.RuneSelf {
		return "", sqlerr.Unsupported(`a "char" outside ASCII`)
	}
	return s[:min(len(s), 1)], nil
}

func encodeBinaryQChar(dst []byte, v *Vector, row int) []byte {
	return append(dst, cursor(v.Str(row)).peek())
}

func parseBinaryQChar(s string) (string, error) {
	if s[0] == 0 {
		return "", nil
	}
	return parseQChar(s)
}

func parseVoid(string) (string, error) { return "", nil }
