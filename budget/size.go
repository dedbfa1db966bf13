package budget

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// Size is a number of bytes.
type Size int64

// units are the powers of 1024.
const units = "KMGT"

func (s Size) String() string {
	value, unit := float64(s), "bytes"
	for i := 0; i < len(units) && value >= 1024; i++ {
		value, unit = value/1024, units[i:i+1]+"iB"
	}
	return strconv.FormatFloat(math.Round(value*10)/10, 'f', -1, 64) + " " + unit
}

// ParseSize reads a size such as 1048576, 512MiB, 512MB or 1.5G. As in PostgreSQL and
// Docker, every unit is a power of 1024.
func ParseSize(text string) (Size, error) {
	number, scale := strings.TrimSuffix(strings.ToUpper(strings.TrimSpace(text)), "B"), 1.0
	if bare := strings.TrimSuffix(number, "I"); bare != "" {
		if i := strings.IndexByte(units, bare[len(bare)-1]); i >= 0 {
			number, scale = bare[:len(bare)-1], math.Pow(1024, float64(i+1))
		}
	}
	value, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	if value *= scale; err != nil || !(value >= 0 && value < math.MaxInt64) {
		return 0, fmt.Errorf("%q is not a size such as 512MiB or 8G", text)
	}
	return Size(value), nil
}
