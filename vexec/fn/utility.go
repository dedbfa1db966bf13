package fn

import (
	"crypto/rand"
	"encoding/binary"
	"slices"
	"strings"

	"github.com/cockroachdb/apd/v3"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

func init() {
	Register(Function{Name: "gen_random_uuid", Category: "UUID", Signature: "gen_random_uuid()", Description: "A random UUID, of version 4.",
		Example: "substring(gen_random_uuid()::text, 15, 1)", Answer: "4", Bind: fixed(volatile(column.TypeUUID, randomUUID))})
	Register(Function{Name: "num_nulls", Signature: "num_nulls(value, ...)", Description: "How many of the values are NULL.",
		Example: "num_nulls(1, NULL, 2)", Answer: "1", Bind: countingNulls(true)})
	Register(Function{Name: "num_nonnulls", Signature: "num_nonnulls(value, ...)", Description: "How many of the values are not NULL.",
		Example: "num_nonnulls(1, NULL, 2)", Answer: "2", Bind: countingNulls(false)})
	Register(Function{Name: "pg_size_pretty", Signature: "pg_size_pretty(number)", Description: "A count of bytes in a unit that suits its size.",
		Example: "pg_size_pretty(20480)", Answer: "20 kB", Bind: fixed(map1(column.TypeNumeric, column.TypeString, prettySize))})
	Register(Function{Name: "pg_size_bytes", Signature: "pg_size_bytes(string)", Description: "The bytes in a size with a unit.",
		Example: "pg_size_bytes('1.5 kB')", Answer: "1536", Bind: fixed(map1(column.TypeString, column.TypeInt64, sizeInBytes))})
}

func randomUUID() column.Wide {
	var b [16]byte
	rand.Read(b[:])
	return versionedUUID(4, binary.BigEndian.Uint64(b[:]), binary.BigEndian.Uint64(b[8:]))
}

func countingNulls(wanted bool) bindFunc {
	return func(_ *Env, args []Arg) (*Call, error) {
		if len(args) == 0 {
			return nil, nil
		}
		call := newCall(column.TypeInt32, stateless(func(dst *column.Vector, args []*column.Vector, rows int) error {
			counts := dst.MakePacked(column.TypeInt32, rows, 0, 1, uint32(len(args)))
			clear(counts)
			for _, arg := range args {
				for row := range counts {
					counts[row] += flag(arg.IsNull(row) == wanted)
				}
			}
			return nil
		}))
		for i := range args {
			call.Args = append(call.Args, soleType(args[i:i+1]))
		}
		call.HandlesNulls = true
		return call, nil
	}
}

// sizeUnits are each 1024 times the one before.
var sizeUnits = []string{"bytes", "kB", "MB", "GB", "TB", "PB"}

func prettySize(numeric string) (string, error) {
	var bytes, shown, size decimal
	column.DecodeNumeric(&bytes, numeric)
	unit, tooMany := 0, apd.New(10240, 0)
	for shown.Set(&bytes); unit < len(sizeUnits)-1 && (isNaNumeric(&shown) || size.Abs(&shown).Cmp(tooMany) >= 0); {
		if unit++; bytes.Form == apd.Finite {
			setQuotient(&shown, &bytes, apd.New(1<<(10*unit), 0), 0, halfAway)
		}
	}
	return shown.Text('f') + " " + sizeUnits[unit], nil
}

func sizeInBytes(s string) (int64, error) {
	text := strings.ToLower(strings.TrimSpace(s))
	number := strings.TrimRight(text, "abcdefghijklmnopqrstuvwxyz")
	unit := slices.IndexFunc(sizeUnits, func(name string) bool { return number == text || strings.EqualFold(name, text[len(number):]) })
	count, err := column.ParseConst(column.TypeNumeric, number, column.TextOptions{})
	if err != nil || unit < 0 {
		return 0, sqlerr.New(sqlerr.InvalidParameterValue, "invalid size: %q", column.Excerpt(s)).
			WithHint("Valid units are %s.", strings.Join(sizeUnits, ", "))
	}
	product, err := opMultiply.appendResult(nil, count.Str(0), column.NumericOfWide(column.WideOf(1<<(10*unit)), 0))
	bytes, finite := column.WideOfNumeric(string(product), 0, false)
	if narrow, fits := bytes.Int64(); err == nil && finite && fits {
		return narrow, nil
	}
	return 0, outOfRange(column.TypeInt64)
}
