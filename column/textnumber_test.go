package column

import "testing"

func TestIntegerText(t *testing.T) {
	checkTexts(t, TypeInt16, TextOptions{}, map[string]string{
		" +12\n": "12", "-0": "0", "-32768": "-32768", "0000000000000000000000001": "1", "32768": "!22003",
		"-32769": "!22003", "": "!22P02", "-": "!22P02", "1.0": "!22P02", "1 2": "!22P02", "--1": "!22P02",
	})
	checkTexts(t, TypeInt64, TextOptions{}, map[string]string{
		"-9223372036854775808": "-9223372036854775808", "9223372036854775808": "!22003",
	})
	checkTexts(t, TypeUInt64, TextOptions{}, map[string]string{
		"18446744073709551615": "18446744073709551615", " 18446744073709551615": "18446744073709551615",
		"18446744073709551616": "!22003", "-1": "!22003", "-0": "0",
	})
	checkTexts(t, TypeInt128, TextOptions{}, map[string]string{
		"-170141183460469231731687303715884105728": "-170141183460469231731687303715884105728",
		"170141183460469231731687303715884105728":  "!22003",
	})
}

func TestFloatText(t *testing.T) {
	checkTexts(t, TypeFloat64, TextOptions{}, map[string]string{
		"-0": "-0", ".5": "0.5", "5.": "5", "0.0001": "0.0001", "0.00001": "1e-05", "999999999999999": "999999999999999",
		"1e15": "1e+15", "1e23": "9.999999999999999e+22", "5e-324": "5e-324", " nan ": "NaN", "-inf": "-Infinity",
		"INFINITY": "Infinity", "0e999": "0", "1e400": "!22003", "1e-400": "!22003", ".": "!22P02", "1_0": "!22P02",
	})
	checkTexts(t, TypeFloat32, TextOptions{}, map[string]string{
		"0.1": "0.1", "0.0001": "0.0001", "999999": "999999", "1e6": "1e+06", "11e9": "1.1000001e+10",
		"46234567": "4.6234568e+07", "8.000000476837159": "8.000001", "1e39": "!22003", "1e-46": "!22003",
	})
	checkTexts(t, TypeFloat64, TextOptions{ClickHouse: true}, map[string]string{
		"1e15": "1000000000000000", "1e21": "1e21", "1e-7": "1e-7", "NaN": "nan", "Infinity": "inf",
	})
}

func TestDecimalText(t *testing.T) {
	checkTexts(t, DecimalType(6, 2), TextOptions{}, map[string]string{
		"7": "7.00", "-0.005": "-0.01", "-0.004": "0.00", "1.5e2": "150.00", "1e-999999999999": "0.00", "9999.994": "9999.99",
		"9999.995": "!22003", "10000": "!22003", "1e999999999999": "!22003", "inf": "!22003", "NaN": "!0A000", "1e": "!22P02",
	})
	checkTexts(t, DecimalType(38, 38), TextOptions{}, map[string]string{
		"-.5": "-0.50000000000000000000000000000000000000", "1": "!22003",
	})
	checkTexts(t, DecimalType(6, 2), TextOptions{ClickHouse: true}, map[string]string{"1.509": "1.5", "100": "100", "0": "0"})
	checkTexts(t, TypeNumeric, TextOptions{}, map[string]string{
		"1.500": "1.500", "-0.0": "0.0", "1.20e1": "12.0", "12e3": "12000", "-12e-4": "-0.0012", "nan": "NaN",
		"-inf": "-Infinity", "1e131072": "!22003", "1e-16384": "!22003", "e1": "!22P02", "1.2.3": "!22P02",
	})
}
