package urls

// AppendEncoded writes all but letters, digits and -_.~ as %XX. In a form, a space is a +.
func AppendEncoded(text []byte, s string, form bool) []byte {
	const digits = "0123456789ABCDEF"
	for {
		n := before(s, reserved)
		if text = append(text, s[:n]...); n == len(s) {
			return text
		}
		if c := s[n]; form && c == ' ' {
			text = append(text, '+')
		} else {
			text = append(text, '%', digits[c>>4], digits[c&15])
		}
		s = s[n+1:]
	}
}

// AppendDecoded is the inverse of AppendEncoded. It keeps a % that escapes nothing.
func AppendDecoded(text []byte, s string, form bool) []byte {
	for {
		n, start := from(s, '%').Start, len(text)
		text = append(text, s[:n]...)
		for i := start; form && i < len(text); i++ {
			if text[i] == '+' {
				text[i] = ' '
			}
		}
		if n == len(s) {
			return text
		}
		if b, ok := hexPairAt(s, n+1); ok {
			text, s = append(text, b), s[n+3:]
		} else {
			text, s = append(text, '%'), s[n+1:]
		}
	}
}

// hexPairAt reads the two hexadecimal digits at s[at:], if there are two.
func hexPairAt(s string, at int) (byte, bool) {
	digit := func(c byte) (byte, bool) {
		if c-'0' <= 9 {
			return c - '0', true
		}
		return c | 0x20 - 'a' + 10, c|0x20-'a' < 6
	}
	if at+2 > len(s) {
		return 0, false
	}
	high, isHigh := digit(s[at])
	low, isLow := digit(s[at+1])
	return high<<4 | low, isHigh && isLow
}
