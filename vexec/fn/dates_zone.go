package fn

import (
	"cmp"

	"github.com/pgch/pgch/column"
)

func init() {
	const tokyo = "toDateTime(0, 'Asia/Tokyo')"
	registerFamily(datesCategory,
		Function{Name: "serverTimezone", Signature: "serverTimezone()", Description: "The name of the server's zone.",
			Example: "serverTimezone()", Answer: "UTC", Bind: bindServerZone},
		Function{Name: "timezoneOf", Signature: "timezoneOf(time)", Description: "The name of the time's own zone, or else the server's.",
			Example: "timezoneOf(" + tokyo + ")", Answer: "Asia/Tokyo", Bind: onCalendar(zoneNameOf)},
		Function{Name: "timezoneOffset", Signature: "timezoneOffset(time)", Description: "How many seconds the time's zone is then ahead of UTC.",
			Example: "timezoneOffset(" + tokyo + ")", Answer: "32400", Bind: onCalendar(zoneOffsetOf)},
		Function{Name: "toUTCTimestamp", Aliases: []string{"to_utc_timestamp"}, Signature: "toUTCTimestamp(time, zone)",
			Description: "Takes what UTC's clocks show at the time for a reading in the zone, and gives that instant.",
			Example:     "toUTCTimestamp(" + exampleTime + ", 'Asia/Tokyo')", Answer: "2024-02-29 04:47:20+00", Bind: rebinding(1, "UTC", onCalendar(clockToUTC))},
		Function{Name: "fromUTCTimestamp", Aliases: []string{"from_utc_timestamp"}, Signature: "fromUTCTimestamp(time, zone)",
			Description: "Moves a time so that UTC's clocks show what the zone's did.",
			Example:     "fromUTCTimestamp(" + exampleTime + ", 'Asia/Tokyo')", Answer: "2024-02-29 22:47:20+00", Bind: rebinding(1, "UTC", onCalendar(clockFromUTC))},
		Function{Name: "toTimeWithFixedDate", Signature: "toTimeWithFixedDate(time [, zone])", Description: "The same time of day on 1970-01-02.",
			Example: "toTimeWithFixedDate(" + exampleTime + ")", Answer: "1970-01-02 13:47:20+00", Bind: onCalendar(onFixedDate)},
	)
}

// title names the zone as it was written, if it was.
func (z zoning) title() string { return cmp.Or(z.name, z.zone.String()) }

func bindServerZone(env *Env, args []Arg) (*Call, error) {
	return fixed(constantCall(column.ConstString(column.TypeString, env.zoneOf(column.TypeDateTime).String())))(env, args)
}

func zoneNameOf(t *column.Type, z zoning) *Call {
	if t.Kind != column.Instant {
		return nil
	}
	return constantCall(column.ConstString(column.TypeString, z.title()), t)
}

func zoneOffsetOf(t *column.Type, z zoning) *Call {
	if t.Kind != column.Instant {
		return nil
	}
	return unixTicks(t, z.zone, 0).then(tabulate(column.TypeInt64, column.TypeInt32, z.zone, (*column.ZoneClock).Offset))
}

func clockToUTC(t *column.Type, z zoning) *Call {
	if t.Kind == column.Date {
		return nil
	}
	reading := &column.Type{Kind: column.Timestamp, Scale: t.Scale}
	return relabel(t, reading).then(fromWallClock(reading, t, z.zone))
}

func clockFromUTC(t *column.Type, z zoning) *Call {
	if t.Kind == column.Date {
		return nil
	}
	wall := wallClock(t, z.zone)
	return wall.then(rescaleTime(wall.Result, t))
}

func onFixedDate(t *column.Type, z zoning) *Call {
	if t.Kind == column.Date {
		return nil
	}
	n, clock := column.TypeInt64, column.ZoneClock{Zone: z.zone}
	return clockTicks(t, z.zone, 0).then(floorModulo(n, n, column.SecondsPerDay)).then(affine(n, z.dateTime(), 1, clock.Unix(column.SecondsPerDay)))
}
