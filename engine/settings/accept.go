package settings

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/pgch/pgch/budget"
	"github.com/pgch/pgch/sqlerr"
)

// acceptor checks a value, puts its meaning into s, and returns it as SHOW prints it.
type acceptor func(s *Values, value string) (string, error)

// invalid is completed by Values.with, which knows the parameter and the value.
func invalid(hint string, args ...any) error {
	return sqlerr.New(sqlerr.InvalidParameterValue, "invalid value").WithHint(hint, args...)
}

func anyText(_ *Values, value string) (string, error) { return value, nil }

func oneOf(values ...string) acceptor {
	return func(_ *Values, value string) (string, error) {
		if value = strings.ToLower(value); !slices.Contains(values, value) {
			return "", invalid("Available values: %s.", strings.Join(values, ", "))
		}
		return value, nil
	}
}

// only accepts one of the values that PostgreSQL has.
func only(supported string, others ...string) acceptor {
	return func(s *Values, value string) (string, error) {
		if slices.Contains(others, strings.ToLower(value)) {
			return "", sqlerr.Unsupported("the value %q", value).WithHint("Only %s is.", supported)
		}
		return oneOf(supported)(s, value)
	}
}

// ParseBool reads a boolean as SET does.
func ParseBool(value string) (on, ok bool) {
	switch strings.ToLower(value) {
	case "on", "true", "t", "yes", "y", "1":
		return true, true
	case "off", "false", "f", "no", "n", "0":
		return false, true
	}
	return false, false
}

func onOff(on bool) string {
	if on {
		return "on"
	}
	return "off"
}

func boolean(_ *Values, value string) (string, error) {
	on, ok := ParseBool(value)
	if !ok {
		return "", invalid("Use on or off.")
	}
	return onOff(on), nil
}

// always accepts only one of a boolean's values.
func always(on bool) acceptor {
	return func(s *Values, value string) (string, error) {
		shown, err := boolean(s, value)
		if shown == onOff(!on) {
			return "", sqlerr.Unsupported("turning this setting %s", shown)
		}
		return shown, err
	}
}

func integer(value string, lo, hi int) (int, error) {
	n, err := strconv.Atoi(strings.TrimSpace(value))
	if err != nil || n < lo || n > hi {
		return 0, invalid("Use a whole number from %d to %d.", lo, hi)
	}
	return n, nil
}

func anyCount(_ *Values, value string) (string, error) {
	n, err := integer(value, 0, math.MaxInt32)
	return strconv.Itoa(n), err
}

func anyNumber(_ *Values, value string) (string, error) {
	x, err := strconv.ParseFloat(strings.TrimSpace(value), 64)
	if err != nil || !(x >= 0) {
		return "", invalid("Use a number that is not negative.")
	}
	return strconv.FormatFloat(x, 'g', 6, 64), nil
}

// memorySize reads kilobytes or a larger unit, and prints the largest that is exact.
func memorySize(_ *Values, value string) (string, error) {
	units := []string{"kB", "MB", "GB", "TB"}
	number := strings.TrimRightFunc(value, unicode.IsLetter)
	n, err := integer(number, 1, math.MaxInt32)
	for i, unit := range units {
		if err == nil && (value == number || value[len(number):] == unit) {
			for ; n%1024 == 0 && i+1 < len(units); i++ {
				n /= 1024
			}
			return strconv.Itoa(n) + units[i], nil
		}
	}
	return "", invalid("Use a whole number of kB, MB, GB or TB.")
}

func anySeconds(_ *Values, value string) (string, error) {
	seconds, err := strconv.ParseInt(value, 10, 32)
	if err != nil {
		return "", invalid("Use a whole number of seconds.")
	}
	return strconv.FormatInt(seconds, 10), nil
}

// byteCount reads a setting such as 1000000, 1e9, '10G' or '512MiB'.
func byteCount(value string) (int64, error) {
	size, err := budget.ParseSize(value)
	if err != nil {
		return 0, invalid("Use a number of bytes, or a size such as '512MiB'.")
	}
	return int64(size), nil
}

func listItems(value string) []string {
	return strings.FieldsFunc(value, func(r rune) bool { return r == ',' || r == '"' || unicode.IsSpace(r) })
}

// timeUnits is in descending order.
var timeUnits = []struct {
	name string
	size time.Duration
}{{"d", 24 * time.Hour}, {"h", time.Hour}, {"min", time.Minute}, {"s", time.Second}, {"ms", time.Millisecond}, {"us", time.Microsecond}}

// parseTimeout reads a number of milliseconds, or of another unit, and also returns it as SHOW prints it.
func parseTimeout(value string) (time.Duration, string, error) {
	number := strings.TrimRightFunc(strings.TrimSpace(value), unicode.IsLetter)
	unit := strings.TrimSpace(value)[len(number):]
	count, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	milliseconds := math.NaN()
	for _, u := range timeUnits {
		if u.name == unit || unit == "" && u.size == time.Millisecond {
			milliseconds = math.Round(count * float64(u.size) / float64(time.Millisecond))
		}
	}
	if err != nil || !(milliseconds >= 0 && milliseconds <= math.MaxInt32) {
		return 0, "", invalid("Use a time of up to 24 days, in us, ms, s, min, h or d.")
	}
	timeout := time.Duration(milliseconds) * time.Millisecond
	for _, u := range timeUnits {
		if timeout > 0 && timeout%u.size == 0 {
			return timeout, fmt.Sprint(int64(timeout/u.size), u.name), nil
		}
	}
	return 0, "0", nil
}

func anyTimeout(_ *Values, value string) (string, error) {
	_, shown, err := parseTimeout(value)
	return shown, err
}

// InMilliseconds restates the value of a timeout as pg_settings prints it.
func InMilliseconds(shown string) string {
	timeout, _, _ := parseTimeout(shown) // it was checked when it was set
	return strconv.FormatInt(timeout.Milliseconds(), 10)
}
