package fn

import (
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha512"
	"encoding/binary"
	"encoding/hex"
	"hash"
	"math"
	"math/bits"
	"strings"

	"github.com/cespare/xxhash/v2"
	"github.com/go-faster/city"
	"github.com/zeebo/xxh3"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/kernel"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec/fn/hashes"
	"github.com/pgch/pgch/vexec/fn/urls"
)

// Users store these hashes and sample by them, so they match ClickHouse's bit for bit.

func init() {
	for _, f := range []struct {
		name, what, answer string
		scheme             hashScheme[uint64]
	}{
		{"cityHash64", "CityHash 1.0.2", "2603192927274642682", mixingIntegers(hashScheme64(cityHash, hashes.Fold))},
		{"farmFingerprint64", "FarmHash's Fingerprint64", "12917804110809363939", mixingIntegers(hashScheme64(hashes.FarmFingerprint, hashes.FarmFold))},
		{"metroHash64", "MetroHash", "6759146875928959315", mixingIntegers(hashScheme64(hashes.Metro, hashes.Fold))},
		{"xxHash64", "The 64-bit xxHash", "15154266338359012955", hashScheme64(xxhash.Sum64String, hashes.Fold)},
		{"xxh3", "The 64-bit XXH3", "16629034431890738719", hashScheme64(xxh3.HashString, hashes.Fold)},
		{"wyHash64", "The 64-bit wyhash", "7852112099385141351", hashScheme64(hashes.Wy, nil)},
		{"sipHash64", "SipHash-2-4", "10863254463029944905", sipScheme64(hashes.SipKey{})},
		{"halfMD5", "The first half of the MD5", "919145239626757800", hashScheme64(func(s string) uint64 {
			digest := md5.Sum(readOnly(s))
			return binary.BigEndian.Uint64(digest[:])
		}, nil)},
		{"murmurHash2_64", "The 64-bit MurmurHash2", "510903276987443985", hashScheme64(func(s string) uint64 { return hashes.Murmur2x64(s, 0) }, chainHashes64)},
		{"gccMurmurHash", "The 64-bit MurmurHash2, with GCC's seed,", "4993892634952068459", hashScheme64(func(s string) uint64 { return hashes.Murmur2x64(s, 0xc70f6907) }, chainHashes64)},
		{"murmurHash3_64", "MurmurHash3, folded to 64 bits,", "7196874446409822675", hashScheme64(func(s string) uint64 {
			lo, hi := hashes.Murmur3x128(s)
			return lo ^ hi
		}, chainHashes64)},
		{"xxHash32", "The 32-bit xxHash", "1426945110", hashScheme32(hashes.XX32)},
		{"murmurHash2_32", "The 32-bit MurmurHash2", "2456313694", hashScheme32(func(s string) uint32 { return hashes.Murmur2(s, 0) })},
		{"kafkaMurmurHash", "Kafka's MurmurHash2", "584102524", hashScheme32(func(s string) uint32 { return hashes.Murmur2(s, 0x9747b28c) & math.MaxInt32 })},
		{"murmurHash3_32", "The 32-bit MurmurHash3", "1009084850", hashScheme32(hashes.Murmur3)},
	} {
		registerFamily(hashCategory, Function{Name: f.name, Signature: f.name + "(value, ...)", Description: f.what + " of any values. It depends on their types.",
			Example: f.name + "('a')", Answer: f.answer, Bind: f.scheme.bind})
	}

	sip128 := func(key hashes.SipKey) hashScheme[hash128] { return hashScheme128(key.Halves) }
	reference128 := func(key hashes.SipKey) hashScheme[hash128] { return hashScheme128(key.Reference128) }
	for _, f := range []struct {
		name, what, answer string
		bind, keyed        bindFunc
	}{
		{"sipHash128", "ClickHouse's 128-bit SipHash", "71315E763CCB60893893CDBB5CC3A21F", sip128(hashes.SipKey{}).bind, withSipKey(sip128)},
		{"sipHash128Reference", "The standard 128-bit SipHash", "FFCC4E749C37A0BEE6C404890ECD7325", reference128(hashes.SipKey{}).bind, withSipKey(reference128)},
		{"murmurHash3_128", "The 128-bit MurmurHash3", "897859F6655555855A890E51483AB5E6", hashScheme128(hashes.Murmur3x128).bind, nil},
	} {
		registerFamily(hashCategory, Function{Name: f.name, Signature: f.name + "(value, ...)", Description: f.what + " of any values, as 16 bytes.",
			Example: "hex(" + f.name + "('a'))", Answer: f.answer, Bind: f.bind})
		if name := f.name + "Keyed"; f.keyed != nil {
			registerFamily(hashCategory, Function{Name: name, Signature: name + "((k0, k1), value, ...)", Description: f.name + " with a constant key.",
				Example: "hex(" + name + "(tuple(0, 0), 'a'))", Answer: f.answer, Bind: f.keyed})
		}
	}

	registerFamily(hashCategory,
		Function{Name: "SHA1", Signature: "SHA1(string)", Description: "The SHA-1 digest, as 20 bytes.",
			Example: "left(hex(SHA1('a'::text)), 8)", Answer: "86F7E437", Bind: bindSHA(sha1.New)},
		Function{Name: "SHA512_256", Signature: "SHA512_256(string)", Description: "The SHA-512/256 digest, as 32 bytes.",
			Example: "left(hex(SHA512_256('a'::text)), 8)", Answer: "455E5188", Bind: bindSHA(sha512.New512_256)})

	registerFamily(hashCategory,
		Function{Name: "md5", Signature: "md5(string)", Description: "The MD5 digest in hexadecimal or, in the clickhouse dialect, as 16 bytes.",
			Example: "md5('')", Answer: "d41d8cd98f00b204e9800998ecf8427e", Bind: bindMD5},
		Function{Name: "sipHash64Keyed", Signature: "sipHash64Keyed((k0, k1), value, ...)", Description: "sipHash64 with a constant key.",
			Example: "sipHash64Keyed(tuple(1, 2), 'a')", Answer: "5158252350249958646", Bind: withSipKey(sipScheme64)},
		Function{Name: "intHash64", Signature: "intHash64(integer)", Description: "ClickHouse's 64-bit hash of an integer.",
			Example: "intHash64(0)", Answer: "4761183170873013810", Bind: bindIntHash(column.TypeUInt64, func(dst, src []int64) error {
				for i, x := range src {
					dst[i] = int64(intHash64(uint64(x)))
				}
				return nil
			})},
		Function{Name: "intHash32", Signature: "intHash32(integer)", Description: "ClickHouse's 32-bit hash of an integer.",
			Example: "intHash32(0)", Answer: "4249604106", Bind: bindIntHash(column.TypeUInt32, func(dst, src []int64) error {
				for i, x := range src {
					dst[i] = int64(intHash32(uint64(x)))
				}
				return nil
			})},
		Function{Name: "javaHash", Signature: "javaHash(string or signed integer)", Description: "Java's hashCode, of a string's bytes or of a number.",
			Example: "javaHash('ab')", Answer: "3105", Bind: bindJavaHash},
		Function{Name: "javaHashUTF16LE", Signature: "javaHashUTF16LE(string)", Description: "Java's hashCode of a string in UTF-16LE.",
			Example: `javaHashUTF16LE('\x61006200'::bytea)`, Answer: "3105", Bind: numberOfRawText(column.TypeInt32, javaHashUTF16)},
		Function{Name: "hiveHash", Signature: "hiveHash(string)", Description: "javaHash without its sign bit, as in Hive before 3.0.",
			Example: "hiveHash('ab')", Answer: "3105",
			Bind: numberOfRawText(column.TypeInt32, func(s string) (int64, error) { return int64(hashes.Java(s) & math.MaxInt32), nil })},
		Function{Name: "jumpConsistentHash", Signature: "jumpConsistentHash(key, buckets)", Description: "A bucket for the key, counted from 0, that seldom changes as buckets are added.",
			Example: "jumpConsistentHash(256, 4)", Answer: "3", Bind: bindJumpHash},
		Function{Name: "URLHash", Signature: "URLHash(url [, level])", Description: "cityHash64 of a URL, or of a level of its URLHierarchy counted from 0, without a last /, ? or #.",
			Example: "URLHash('a/') = cityHash64('a')", Answer: "t", Bind: fixed(
				map1(column.TypeString, column.TypeUInt64, urlHash), map2(column.TypeString, column.TypeInt64, column.TypeUInt64, urlLevelHash))},
	)
}

func cityHash(s string) uint64 { return city.CH64(readOnly(s)) }

// The constants that the next two start with are ClickHouse's seeds.

func intHash64(x uint64) uint64 { return hashes.Avalanche(x ^ 0x4cf2d2baae6da887) }

func intHash32(x uint64) uint64 {
	x ^= 0x75d9543de018bf45
	x = ^x + x<<18
	x = (x ^ bits.RotateLeft64(x, -31)) * 21
	x = (x ^ bits.RotateLeft64(x, -11)) * 65
	return uint64(uint32(x ^ bits.RotateLeft64(x, -22)))
}

func chainHashes64(a, b uint64) uint64 { return intHash64(a) ^ b }

func sipScheme64(key hashes.SipKey) hashScheme[uint64] {
	return hashScheme64(func(s string) uint64 {
		lo, hi := key.Halves(s)
		return lo ^ hi
	}, nil)
}

func withSipKey[H hashValue](scheme func(hashes.SipKey) hashScheme[H]) bindFunc {
	return func(env *Env, args []Arg) (*Call, error) {
		if len(args) == 0 || !isTuple(args[0]) || len(args[0].Type.Fields) != 2 {
			return nil, nil
		}
		if !args[0].known() {
			return nil, notConstant("key")
		}
		var key hashes.SipKey
		for i, field := range args[0].Type.Fields {
			half := column.NewVector(field.Type, 1)
			if half.PushCell(column.Cells(args[0].Const.Str(0)).At(i)); !field.Type.IsInteger() || field.Type.Class() != column.Ints || half.IsNull(0) {
				return nil, nil
			}
			key[i] = uint64(half.Int(0))
		}
		p := newPipeline(env, args)
		return p.call(p.bind(scheme(key).bind, p.allInputs()[1:]...))
	}
}

func bindIntHash(result *column.Type, hashAll func(dst, src []int64) error) bindFunc {
	return func(_ *Env, args []Arg) (*Call, error) {
		t := soleType(args)
		if t == nil || t.IsFloat() || !isStoredAsInteger(t) {
			return nil, nil
		}
		return mapSlice(t, result, hashAll), nil
	}
}

func bindJavaHash(env *Env, args []Arg) (*Call, error) {
	t := soleType(args)
	if t == nil || !t.IsInteger() || t.IsUnsigned() || t.Class() != column.Ints {
		return numberOfRawText(column.TypeInt32, func(s string) (int64, error) { return int64(int32(hashes.Java(s))), nil })(env, args)
	}
	return map1(t, column.TypeInt32, func(x int64) (int64, error) {
		if t.Kind == column.Int64 {
			x ^= x >> 32
		}
		return int64(int32(x)), nil
	}), nil
}

func javaHashUTF16(s string) (int64, error) {
	const byteOrderMark = "\xff\xfe"
	if len(s)%2 != 0 {
		return 0, sqlerr.New(sqlerr.InvalidParameterValue, "a string in UTF-16 must have an even number of bytes")
	}
	var h int32
	for s = strings.TrimPrefix(s, byteOrderMark); s != ""; s = s[2:] {
		h = 31*h + int32(s[0]) + int32(s[1])<<8
	}
	return int64(h), nil
}

func bindJumpHash(_ *Env, args []Arg) (*Call, error) {
	if len(args) != 2 || !all(args, isInteger) || args[0].Type.Class() != column.Ints {
		return nil, nil
	}
	return map2(args[0].Type, column.TypeInt32, column.TypeInt32, func(key, buckets int64) (int64, error) {
		if buckets <= 0 {
			return 0, sqlerr.New(sqlerr.InvalidParameterValue, "the number of buckets must be positive")
		}
		return hashes.Jump(uint64(key), buckets), nil
	}).costly(), nil
}

func urlHash(url string) (int64, error) {
	if url != "" && strings.IndexByte("/?#", url[len(url)-1]) >= 0 {
		url = url[:len(url)-1]
	}
	return int64(cityHash(url)), nil
}

func urlLevelHash(url string, level int64) (int64, error) {
	for prefix := range urls.Levels(url) {
		if level--; level == -1 {
			return urlHash(prefix)
		}
	}
	return urlHash("")
}

// bindSHA serves PostgreSQL's functions too, which take and give a bytea.
func bindSHA(start func() hash.Hash) bindFunc {
	return func(env *Env, args []Arg) (*Call, error) {
		if len(args) != 1 {
			return nil, nil
		}
		t, result := rawText(args[0]), &column.Type{Kind: column.FixedString, Length: start().Size()}
		if t.Kind == column.Bytea || args[0].Type.Kind == column.Unknown && !env.ClickHouse {
			t, result = column.TypeBytea, column.TypeBytea
		}
		return fixed(buildText(result, func() rowWriter {
			digest := start()
			return func(text []byte, args []*column.Vector, row int) ([]byte, error) {
				digest.Reset()
				digest.Write(readOnly(args[0].Strings[row]))
				return digest.Sum(text), nil
			}
		}, t))(env, args)
	}
}

func bindMD5(env *Env, args []Arg) (*Call, error) {
	if len(args) != 1 {
		return nil, nil
	}
	clickHouse, result := env.ClickHouse, column.TypeString
	if clickHouse {
		result = typeSixteenBytes
	}
	return fixed(mapSlice(rawText(args[0]), result, func(dst, src []string) error {
		digests := make([]byte, md5.Size*len(src))
		if kernel.MD5(digests, src); !clickHouse {
			digests = hex.AppendEncode(nil, digests)
		}
		size := len(digests) / len(src)
		for i := range dst {
			dst[i] = viewOf(digests[i*size:][:size])
		}
		return nil
	}))(env, args)
}
