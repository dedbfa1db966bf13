package column

import "strings"

// Valid reports whether s is a value of type t, which is of class Strings. The
// other functions trust their input, so bytes from outside must pass it first.
func Valid(t *Type, s string) bool {
	switch t.Kind {
	case Unknown, String, Bytea, State:
		return true
	case Numeric:
		return s == "" || validNumeric(s)
	case Array:
		return s == "" || validArray(t, s)
	case Record, Map:
		for more := s != ""; more; more = s != "" && t.Kind == Map {
			for _, field := range t.Fields {
				size := validCell(field.Type, s)
				if size == 0 {
					return false
				}
				s = s[size:]
			}
		}
		return s == ""
	case JSONB:
		rest := JSONBinary(s).Trimmed()
		return rest.validNext(0) && rest == ""
	case Inet:
		return len(s) >= 2 && DecodeInet(s).IsValid() && EncodeInet(DecodeInet(s)) == s
	}
	// The rest are held as their text.
	v, err := ParseConst(t, s, TextOptions{})
	return err == nil && v.Str(0) == s
}

// numericKeySize returns the length of the NumericKey that s starts with, or 0.
func numericKeySize(s string) int {
	switch sign := numberSign(cursor(s).peek()); {
	case sign < signMinusInfinity || sign > signNaN:
		return 0
	case sign != signPlus && sign != signMinus:
		return 1
	case len(s) <= numericDigitsStart || len(NumericKey(s)) <= numericDigitsStart+1:
		return 0
	}
	return len(NumericKey(s))
}

func validNumeric(s string) bool {
	if size := numericKeySize(s); size == 0 || len(s) != size && len(s) != size+2 {
		return false
	}
	n := decodeNumber(s)
	if !n.finite() {
		return len(s) == 1
	}
	again, err := makeNumber(n.sign == signMinus, n.digits, n.point, n.scale).encodeChecked()
	return err == nil && again == s && strings.Trim(n.digits, "0123456789") == ""
}

// validCell returns the length of the cell of type t that s starts with, or 0.
func validCell(t *Type, s string) int {
	if s == "" || s[0] == 0 {
		return 0
	}
	size, class := cellSize(s), t.Class()
	if s[0] == cellNull {
		return size
	}
	isInt := s[0] > cellWide
	if size == 0 || size > len(s) || isInt != (class == Ints) || !isInt && s[0] != [...]byte{Strings: cellString, Floats: cellFloat, Wides: cellWide}[class] {
		return 0
	}
	v := &Vector{Type: t}
	if v.PushCell(s[:size]); string(AppendCell(nil, v, 0)) != s[:size] || !validRow(v) {
		return 0
	}
	return size
}

func validRow(v *Vector) bool {
	switch t := v.Type; t.Class() {
	case Ints:
		lo, hi := t.IntRange()
		return t.Kind == UInt64 || lo <= v.Int(0) && v.Int(0) <= hi
	case Floats:
		return t.Kind == Float64 || FloatKey(float64(float32(v.Float(0)))) == FloatKey(v.Float(0))
	case Wides:
		return t.Kind != Decimal || v.Wide(0).FitsDigits(t.Precision)
	}
	return Valid(v.Type, v.Str(0))
}

func validArray(t *Type, s string) bool {
	count := 0
	for ; ; count++ {
		size := validCell(t.Elem, s)
		if size == 0 || t.Flavor != 0 && s[0] == cellNull {
			break
		}
		s = s[size:]
	}
	if len(s) < 2 || s[1] > MaxDimensions {
		return false
	}
	shape, numbers := ArrayShape{Dims: int(s[1])}, s[2:]
	for i := range 2 * shape.Dims {
		size := validCell(TypeInt32, numbers)
		if size == 0 {
			return false
		}
		if n := int(intOfCell(numbers[:size])); i < shape.Dims {
			shape.Bounds[i].Len = max(n, 0)
		} else {
			shape.Bounds[i-shape.Dims].Lower = n
		}
		numbers = numbers[size:]
	}
	return shape.Count() == count && shape.Check() == nil && string(AppendShape(nil, shape)) == s
}

// validNext takes a value that lies inside depth others off d, and reports whether it is sound.
func (d *JSONBinary) validNext(depth int) bool {
	if *d == "" {
		return false
	}
	kind, rest := d.Kind(), cursor((*d)[1:])
	count := func() int {
		if size := validCell(TypeInt32, string(rest)); size > 0 && rest.peek() != cellNull {
			return int(intOfCell(rest.take(size)))
		}
		return -1
	}
	sound, members := false, 0
	switch kind {
	case JSONNull:
		sound = true
	case JSONString:
		rest.while(func(b byte) bool { return b != 0 })
		sound = rest.accept(0)
	case JSONNumber:
		key := rest.take(numericKeySize(string(rest)))
		padding := count()
		sound = key != "" && padding >= 0 && padding <= MaxNumericScale && validNumeric((*d)[:len(*d)-len(rest)].Numeric()) && decodeNumber(key).finite()
	case JSONBool:
		sound = rest.accept(0) || rest.accept(1)
	case JSONArray, JSONObject:
		members = count()
		sound = members >= 0 && depth < MaxJSONDepth
	}
	*d = JSONBinary(rest)
	for previous := JSONBinary(""); sound && members > 0; members-- {
		if key := *d; kind == JSONObject {
			sound = key.Kind() == JSONString && d.validNext(depth+1)
			key = key[:len(key)-len(*d)]
			sound, previous = sound && CompareJSONKeys(previous, key) < 0, key
		}
		sound = sound && d.validNext(depth+1)
	}
	return sound
}
