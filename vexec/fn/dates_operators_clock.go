package fn

import "github.com/pgch/pgch/column"

// This file holds the operators of the type time, which counts microseconds from midnight.

// bindClock binds an operator with a time of day on either side, or returns nil.
func bindClock(env *Env, op operator, a, b Arg) *Call {
	x, y, t := a.Type.Kind, b.Type.Kind, column.TypeTime
	switch {
	case op == opAdd && x == column.Time && y == column.Time:
		return nil
	case op == opAdd && (x == column.Interval || x == column.Unknown):
		return bindClock(env, op, b, a).swapped()
	case op == opSubtract && accepts([]Arg{a, b}, t, t):
		return map2(t, t, column.TypeInterval, func(x, y int64) (column.Wide, error) { return column.MakeInterval(0, 0, x-y), nil })
	case (op == opAdd || op == opSubtract) && x == column.Time && (y == column.Interval || y == column.Unknown):
		sign := 1 - 2*int64(flag(op == opSubtract))
		return map2(t, column.TypeInterval, t, func(x int64, by column.Wide) (int64, error) {
			_, _, micros := column.SplitInterval(by)
			_, x = column.FloorDiv(x+sign*(micros%column.MicrosPerDay), column.MicrosPerDay)
			return x, nil
		})
	}
	return bindTemporal(env, op, asInterval(a), asInterval(b)).overInfinity()
}

// asInterval lets a time of day stand for the interval since midnight, to which the binder then casts it.
func asInterval(arg Arg) Arg {
	if arg.Type.Kind == column.Time {
		return Arg{Type: column.TypeInterval}
	}
	return arg
}

// clockField returns nil if a time of day has no such field.
func clockField(name string, t *column.Type) *Call {
	n := column.TypeInt64
	switch f := dateFields[name]; {
	case name == "epoch":
		return relabel(t, fieldType(6))
	case name == "hour": // 24:00 has the hour 24.
		return floorDivide(t, fieldType(0), f.micros)
	case f.micros != 0:
		return floorDivide(t, n, f.micros).then(floorModulo(n, fieldType(f.scale), f.period))
	}
	return nil
}
