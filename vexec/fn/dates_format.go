package fn

import (
	"strconv"
	"strings"
	"time"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

func init() {
	Register(Function{Name: "formatDateTime", Signature: "formatDateTime(time, format [, zone])",
		Description: "Prints a date or time by a constant format with MySQL's codes, in which %i is the minute and %M the month's name.",
		Example:     "formatDateTime(" + exampleTime + ", '%d %b %Y, %H:%i')", Answer: "29 Feb 2024, 13:47",
		Bind: rebinding(1, "", bindFormatDateTime)})
}

// timePrinter appends one piece of a format.
type timePrinter func(text []byte, at time.Time) []byte

// timeLayouts gives package time's layout for each code that it can print.
var timeLayouts = map[byte]string{
	'Y': "2006", 'y': "06", 'm': "01", 'c': "01", 'M': "January", 'b': "Jan", 'd': "02", 'e': "2", 'j': "002", 'W': "Monday", 'a': "Mon",
	'H': "15", 'k': "15", 'I': "03", 'h': "03", 'l': "03", 'p': "PM", 'i': "04", 'S': "05", 's': "05", 'z': "-0700",
	'F': "2006-01-02", 'D': "01/02/06", 'T': "15:04:05", 'R': "15:04", 'r': "03:04 PM",
}

// timeDigits gives the codes that stand for one digit.
var timeDigits = map[byte]func(time.Time) int{
	'Q': func(at time.Time) int { return (int(at.Month()) + 2) / 3 },
	'w': func(at time.Time) int { return int(at.Weekday()) },
	'u': func(at time.Time) int { return (int(at.Weekday())+6)%7 + 1 },
}

func printLiteral(s string) timePrinter {
	return func(text []byte, _ time.Time) []byte { return append(text, s...) }
}

func printerOf(code byte) (timePrinter, error) {
	if layout, ok := timeLayouts[code]; ok {
		return func(text []byte, at time.Time) []byte { return at.AppendFormat(text, layout) }, nil
	}
	if digit, ok := timeDigits[code]; ok {
		return func(text []byte, at time.Time) []byte { return strconv.AppendInt(text, int64(digit(at)), 10) }, nil
	}
	if code == '%' {
		return printLiteral("%"), nil
	}
	return nil, sqlerr.Unsupported("the code %+q in the format of a time", code)
}

func parseTimeFormat(format string) (printers []timePrinter, err error) {
	for {
		literal, rest, found := strings.Cut(format, "%")
		if literal != "" {
			printers = append(printers, printLiteral(literal))
		}
		if !found {
			return printers, nil
		}
		if rest == "" {
			return nil, sqlerr.New(sqlerr.InvalidParameterValue, "the format of a time must not end in %%")
		}
		printer, err := printerOf(rest[0])
		if err != nil {
			return nil, err
		}
		printers, format = append(printers, printer), rest[1:]
	}
}

func bindFormatDateTime(env *Env, args []Arg) (*Call, error) {
	if len(args) < 2 || !accepts(args[1:2], column.TypeString) {
		return nil, nil
	}
	format, err := constantText(args[1], "format")
	if err != nil {
		return nil, err
	}
	printers, err := parseTimeFormat(format)
	if err != nil {
		return nil, err
	}
	return bindWithoutSecond(env, args, onCalendar(func(t *column.Type, z zoning) *Call {
		seconds := rescale(t, column.TypeInt64, -t.Scale, downward)
		switch t.Kind {
		case column.Date:
			seconds = relabel(t, column.TypeDate).then(startOfDay(&column.Type{Kind: column.Instant}, z.zone))
		case column.Timestamp:
			z.zone = time.UTC
		}
		return seconds.then(writeText(func(text []byte, args []*column.Vector, row int) ([]byte, error) {
			at := time.Unix(args[0].Ints[row], 0).In(z.zone)
			for _, print := range printers {
				text = print(text, at)
			}
			return text, nil
		}, column.TypeInt64))
	}))
}
