package fn

import (
	"fmt"
	"math"
	"strings"

	"github.com/pgch/pgch/budget"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

func init() {
	registerFamily(replacementCategory, Function{Name: "printf", Signature: "printf(template, value, ...)",
		Description: "Fills in the conversions d, i, u, o, x, X, c, e, E, f, F, g, G and s, with flags, width and precision, as C does.",
		Example:     "printf('%03d %.1f%%', 7, 2.5)", Answer: "007 2.5%", Bind: bindPrintf})
}

// maxPrintfWidth is within what package fmt takes for a width or a precision.
const maxPrintfWidth = 1 << 19

// printfPiece is some plain text of a template, and then a value unless verb is 0.
type printfPiece struct {
	text string
	verb byte
	// spec is the conversion as package fmt writes it.
	spec string
}

func parsePrintf(s string) (template []printfPiece, _ error) {
	for {
		text, spec, found := strings.Cut(s, "%")
		if !found {
			return append(template, printfPiece{text: text}), nil
		}
		if strings.HasPrefix(spec, "%") {
			template, s = append(template, printfPiece{text: text + "%"}), spec[1:]
			continue
		}
		width, rest := cutNumber(strings.TrimLeft(spec, "-+ #0"))
		options, precision := spec[:len(spec)-len(rest)], int64(-1)
		if strings.HasPrefix(rest, ".") {
			precision, rest = cutNumber(rest[1:])
		}
		if rest = strings.TrimLeft(rest, "hljztL"); rest == "" || !strings.Contains("diuoxXceEfFgGs", rest[:1]) {
			return nil, sqlerr.New(sqlerr.InvalidParameterValue, "unrecognized printf() conversion %q", column.Excerpt("%"+spec))
		}
		if max(width, precision) > maxPrintfWidth {
			return nil, sqlerr.New(sqlerr.ProgramLimitExceeded, "a width or precision is above %d", maxPrintfWidth)
		}
		verb := rest[0]
		if precision < 0 && verb|0x20 == 'g' {
			precision = 6
		}
		if precision >= 0 {
			options += fmt.Sprint(".", precision)
		}
		template, s = append(template, printfPiece{text, verb, "%" + options + strings.NewReplacer("i", "d", "u", "d").Replace(rest[:1])}), rest[1:]
	}
}

func bindPrintf(_ *Env, args []Arg) (*Call, error) {
	if len(args) == 0 || !accepts(args[:1], column.TypeString) {
		return nil, nil
	}
	types := make([]*column.Type, len(args))
	for i, arg := range args {
		switch t := arg.Type; {
		case t.IsInteger() && t.Class() == column.Ints:
			types[i] = t
		case t.Kind == column.Bool:
			types[i] = column.TypeUInt8
		case t.IsNumber():
			types[i] = column.TypeFloat64
		case accepts(args[i:i+1], column.TypeString):
			types[i] = column.TypeString
		default:
			return nil, nil
		}
	}
	return buildText(column.TypeString, func() rowWriter {
		templates := textCache[[]printfPiece]{compile: parsePrintf}
		return func(text []byte, args []*column.Vector, row int) ([]byte, error) {
			template, err := templates.get(args[0].Strings[row])
			for i := 0; i < len(template) && err == nil && len(text) <= budget.MaxValue(); i++ {
				if text = append(text, template[i].text...); template[i].verb == 0 {
					continue
				}
				if args = args[1:]; len(args) == 0 {
					return text, sqlerr.New(sqlerr.InvalidParameterValue, "too few arguments for printf()")
				}
				text, err = template[i].fill(text, args[0], row)
			}
			if err == nil && len(args) > 1 && len(text) <= budget.MaxValue() {
				err = sqlerr.New(sqlerr.InvalidParameterValue, "too many arguments for printf()")
			}
			return text, err
		}
	}, types...), nil
}

func (p *printfPiece) fill(text []byte, v *column.Vector, row int) ([]byte, error) {
	switch class, wantsFloat := v.Type.Class(), strings.IndexByte("eEfFgG", p.verb) >= 0; {
	case class == column.Strings && p.verb == 's':
		return fmt.Appendf(text, p.spec, v.Strings[row]), nil
	case class == column.Floats && wantsFloat:
		x := v.Floats[row]
		if !math.IsInf(x, 0) && !math.IsNaN(x) {
			return fmt.Appendf(text, p.spec, x), nil
		}
		return append(text, strings.ToLower(strings.TrimPrefix(fmt.Sprint(x), "+"))...), nil
	case class != column.Ints || wantsFloat || p.verb == 's':
		return text, sqlerr.New(sqlerr.InvalidParameterValue, "printf() cannot write %s with %%%c", shownName(v.Type), p.verb)
	case v.Type.Kind == column.UInt64:
		return fmt.Appendf(text, p.spec, uint64(v.Ints[row])), nil
	case p.verb == 'd' || p.verb == 'i':
		return fmt.Appendf(text, p.spec, v.Ints[row]), nil
	}
	// C widens a narrow integer to 32 bits before it takes it for unsigned.
	return fmt.Appendf(text, p.spec, uint64(v.Ints[row])&(math.MaxUint64>>(64-8*max(sizeOf(v.Type), 4)))), nil
}
