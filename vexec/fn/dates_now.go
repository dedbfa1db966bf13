package fn

import (
	"cmp"
	"time"

	"github.com/pgch/pgch/column"
)

func init() {
	register := func(name string, aliases []string, arguments, description string, bind bindFunc) {
		registerFamily(datesCategory, Function{Name: name, Aliases: aliases, Signature: name + "(" + arguments + ")", Description: description,
			Example: "isNull(" + name + "())", Answer: "f", Bind: bind})
	}
	register("now", []string{"transaction_timestamp"}, "[zone]",
		"When the transaction began, as a timestamptz or, with a zone, a DateTime.", bindNow)
	register("now64", nil, "[scale [, zone]]", "Like now, as a DateTime64 whose scale is 3 unless given.", bindNow64)
	register("nowInBlock", nil, "[zone]", "Like clock_timestamp, as a DateTime that is read once for each batch of rows.", bindNowInBlock(column.TypeDateTime))
	register("nowInBlock64", nil, "[scale [, zone]]", "Like nowInBlock, as a DateTime64 whose scale is 3 unless given.", bindNowInBlock(millisecondTime))
	register("UTCTimestamp", []string{"UTC_timestamp"}, "", "Like now, as a DateTime in UTC.", func(env *Env, args []Arg) (*Call, error) {
		return fixed(stable(timeConst(zoning{name: "UTC"}.dateTime(), env.Now)))(env, args)
	})
	register("current_timestamp", nil, "[scale]", "Like now, rounded to so many digits.", bindCurrentTime(column.Instant))
	register("localtimestamp", nil, "[scale]", "Like current_timestamp, as the session's clocks show it.", bindCurrentTime(column.Timestamp))
	register("localtime", nil, "[scale]", "The time of day of localtimestamp.", bindCurrentTime(column.Time))
	register("statement_timestamp", nil, "", "When the statement began.", func(env *Env, args []Arg) (*Call, error) {
		return fixed(stable(timeConst(column.TypeTimestampTZ, cmp.Or(env.StatementStart, env.Now))))(env, args)
	})
	register("timeofday", nil, "", "Like clock_timestamp, as text.", func(env *Env, args []Arg) (*Call, error) {
		zone := env.session()
		return fixed(volatile(column.TypeString, func() string { return time.Now().In(zone).Format("Mon Jan 02 15:04:05.000000 2006 MST") }))(env, args)
	})
	register("current_date", nil, "", "The date in the session's zone.", currentDay(column.TypeDate, 0))
	register("today", []string{"curdate"}, "", "The date in the server's zone.", inClickHouse(currentDay(column.TypeDate16, 0)))
	register("yesterday", nil, "", "The day before today.", inClickHouse(currentDay(column.TypeDate16, -1)))
	register("clock_timestamp", nil, "", "The time now, which moves on during a statement.",
		fixed(volatile(column.TypeTimestampTZ, func() int64 { return time.Now().UnixMicro() })))
}

// stable returns a call whose result is v throughout a statement.
func stable(v *column.Vector, args ...Arg) *Call {
	call := constantCall(v).ignoring(args...)
	call.Stability = Stable
	return call
}

// volatile returns a call that asks next for each row.
func volatile[T value](t *column.Type, next func() T) *Call {
	call := newCall(t, shared(func(dst *column.Vector, _ []*column.Vector, rows int) error {
		out := makeValues[T](dst, t, rows)
		for i := range out {
			out[i] = next()
		}
		return nil
	}))
	return call.asVolatile()
}

func timeConst(t *column.Type, at time.Time) *column.Vector {
	return column.ConstInt(t, at.Unix()*column.Pow10[t.Scale]+int64(at.Nanosecond())/column.Pow10[maxTimeScale-t.Scale])
}

// localNow returns the time at which UTC's clocks show what the session's do now.
func (env *Env) localNow() time.Time {
	_, offset := env.Now.In(env.session()).Zone()
	return env.Now.Add(time.Duration(offset) * time.Second)
}

func bindNow(env *Env, args []Arg) (*Call, error) {
	if len(args) == 0 {
		return stable(timeConst(column.TypeTimestampTZ, env.Now)), nil
	}
	t, err := instantType(env, column.TypeDateTime, args)
	if t == nil || !t.Narrow {
		return nil, err
	}
	return stable(timeConst(t, env.Now), args...), nil
}

func bindNow64(env *Env, args []Arg) (*Call, error) {
	if len(args) == 0 {
		return stable(timeConst(millisecondTime, env.Now)), nil
	}
	t, err := instantType(env, column.TypeDateTime, args)
	if t == nil || t.Narrow {
		return nil, err
	}
	return stable(timeConst(t, env.Now), args...), nil
}

func bindNowInBlock(usual *column.Type) bindFunc {
	return func(env *Env, args []Arg) (*Call, error) {
		t, err := instantTypeLike(env, usual, args)
		if t == nil {
			return nil, err
		}
		call := newCall(t, shared(func(dst *column.Vector, _ []*column.Vector, rows int) error {
			dst.MakeConst(timeConst(t, time.Now()), 0, rows)
			return nil
		})).ignoring(args...)
		return call.asVolatile(), nil
	}
}

func bindCurrentTime(kind column.Kind) bindFunc {
	return func(env *Env, args []Arg) (call *Call, err error) {
		at, scale := env.Now, 6
		if kind != column.Instant {
			at = env.localNow()
		}
		switch len(args) {
		case 0:
		case 1:
			if scale, err = constantSize(args[0], "scale", 0, scale); err != nil {
				return nil, err
			}
		default:
			return nil, nil
		}
		at = at.Truncate(time.Microsecond).Round(time.Second / time.Duration(column.Pow10[scale]))
		if kind == column.Time {
			return stable(column.ConstInt(column.TypeTime, at.Sub(at.Truncate(24*time.Hour)).Microseconds()), args...), nil
		}
		return stable(timeConst(&column.Type{Kind: kind, Scale: 6, Rounds: kind == column.Instant}, at), args...), nil
	}
}

func currentDay(t *column.Type, shift int64) bindFunc {
	return func(env *Env, args []Arg) (*Call, error) {
		day, _ := column.FloorDiv(env.localNow().Unix(), column.SecondsPerDay)
		return fixed(stable(column.ConstInt(t, day+shift)))(env, args)
	}
}
