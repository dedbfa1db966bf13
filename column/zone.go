package column

import (
	"math"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // for hosts with no zone files

	"github.com/pgch/pgch/sqlerr"
)

// loadedZones maps a lower-case name in the tz database to its *time.Location.
var loadedZones sync.Map

// zoneAbbreviations holds the common ones, in minutes east of UTC.
var zoneAbbreviations = map[string]int{
	"z": 0, "zulu": 0, "ut": 0, "utc": 0, "gmt": 0, "wet": 0, "bst": 60, "cet": 60, "met": 60, "wat": 60,
	"cest": 120, "mest": 120, "eet": 120, "ist": 120, "sast": 120, "eest": 180, "eat": 180, "msk": 180, "pkt": 300,
	"awst": 480, "hkt": 480, "sgt": 480, "jst": 540, "kst": 540, "acst": 570, "aest": 600, "acdt": 630, "aedt": 660,
	"nzst": 720, "nzdt": 780, "ndt": -150, "adt": -180, "brt": -180, "nst": -210, "ast": -240, "edt": -240,
	"est": -300, "cdt": -300, "cst": -360, "mdt": -360, "mst": -420, "pdt": -420, "pst": -480, "akdt": -480,
	"akst": -540, "hst": -600, "uct": 0, "mez": 60, "mesz": 120, "idt": 180, "fet": 180, "irt": 210, "msd": 240, "aft": 270, "uzt": 300,
	"npt": 345, "almt": 360, "bdt": 360, "btt": 360, "mmt": 390, "ict": 420, "myt": 480, "pht": 480, "bnt": 480, "cct": 480, "pgt": 600,
	"aesst": 660, "nzt": 720, "fjt": 720, "brst": -120, "uyt": -180, "bot": -240, "cot": -300, "pet": -300,
}

var (
	zoneName  = regexp.MustCompile(`^[a-z][a-z0-9_+-]{0,30}(/[a-z0-9_+-]{1,30}){0,2}$`)
	zoneWord  = regexp.MustCompile(`[a-z]+`)
	posixZone = regexp.MustCompile(`^(?:[a-z]{3,9}|<[a-z0-9:+-]+>)?([+-]?)(\d\d?)(?::([0-5]\d))?$`)
)

// oddZoneWords are the words of the tz database's names that do not have just a capital first letter.
var oddZoneWords = strings.Fields(`ACT GB GMT IN LHI NSW UCT US UTC au es of
	BajaNorte BajaSur ComodRivadavia DeNoronha DumontDUrville EasterIsland McMurdo`)

// spellZoneWord gives a lower-case word of a zone's name its case in the tz database.
func spellZoneWord(word string) string {
	for _, odd := range oddZoneWords {
		if strings.EqualFold(odd, word) {
			return odd
		}
	}
	return strings.ToUpper(word[:1]) + word[1:]
}

// LoadZone finds a time zone by its name in the tz database, by a common
// abbreviation, or by a POSIX offset such as UTC+3, which counts hours west.
func LoadZone(name string) (*time.Location, error) {
	lower := strings.ToLower(name)
	if zone, ok := loadedZones.Load(lower); ok {
		return zone.(*time.Location), nil
	}
	name = strings.Clone(name) // the zone keeps it
	if lower != "local" && lower != "localtime" && zoneName.MatchString(lower) {
		// SQL ignores the case of a zone's name, and the tz database does not.
		for _, spelling := range []string{name, zoneWord.ReplaceAllStringFunc(lower, spellZoneWord), strings.ToUpper(name)} {
			if zone, err := time.LoadLocation(spelling); err == nil {
				loadedZones.Store(strings.Clone(lower), zone)
				return zone, nil
			}
		}
	}
	if minutes, ok := zoneAbbreviations[lower]; ok {
		return time.FixedZone(strings.ToUpper(name), 60*minutes), nil
	}
	if parts := posixZone.FindStringSubmatch(lower); parts != nil {
		hours, _ := strconv.Atoi(parts[2])
		minutes, _ := strconv.Atoi("0" + parts[3])
		west := 3600*hours + 60*minutes
		if parts[1] == "-" {
			west = -west
		}
		return time.FixedZone(strings.ToUpper(name), -west), nil
	}
	return nil, sqlerr.New(sqlerr.InvalidParameterValue, "time zone %q not recognized", name).
		WithHint("Use a name from the tz database, such as 'Europe/Berlin' or 'UTC'.")
}

// LoadAbbreviationOrZone is LoadZone as PostgreSQL's functions have it: CET is
// an offset, though the tz database has a zone of that name.
func LoadAbbreviationOrZone(name string) (*time.Location, error) {
	if minutes := zoneAbbreviations[strings.ToLower(name)]; minutes != 0 || strings.EqualFold(name, "wet") {
		return time.FixedZone(strings.ToUpper(name), 60*minutes), nil
	}
	return LoadZone(name)
}

// ZoneClock converts between instants and a zone's wall clock, both in seconds
// since 1970. It remembers the span over which the last offset holds, so nearby
// times cost two comparisons. It is for one goroutine.
type ZoneClock struct {
	Zone *time.Location // nil for UTC

	zoneSpan
	seeks int
	// known is made once times prove scattered. For each stretch of a few weeks it
	// has the span in which that starts, and the next.
	known *[1 << 9][2]zoneSpan
}

// zoneSpan is the instants from start up to end, which share an offset.
type zoneSpan struct{ start, end, offset int64 }

// Offset returns how many seconds the zone is ahead of UTC at an instant.
func (c *ZoneClock) Offset(unix int64) int64 {
	if unix < c.start || unix >= c.end {
		c.seek(unix)
	}
	return c.offset
}

// Span returns the instants, from start up to but excluding end, around unix
// that share its offset.
func (c *ZoneClock) Span(unix int64) (start, end int64) {
	c.Offset(unix)
	return c.start, c.end
}

func (c *ZoneClock) seek(unix int64) {
	const stretchBits, fewSeeks = 22, 64
	if c.known == nil {
		if c.seeks++; c.seeks == fewSeeks {
			c.known = new([1 << 9][2]zoneSpan)
		}
		c.zoneSpan = spanAt(c.Zone, unix)
		return
	}
	pair, side := &c.known[uint64(unix>>stretchBits)%uint64(len(c.known))], 0
	if unix >= pair[0].end {
		side = 1
	}
	if c.zoneSpan = pair[side]; unix < c.start || unix >= c.end {
		c.zoneSpan = spanAt(c.Zone, unix)
		*pair = [2]zoneSpan{spanAt(c.Zone, unix>>stretchBits<<stretchBits), c.zoneSpan}
	}
}

func spanAt(zone *time.Location, unix int64) zoneSpan {
	span := zoneSpan{start: math.MinInt64, end: math.MaxInt64}
	if zone == nil {
		return span
	}
	at := time.Unix(unix, 0).In(zone)
	_, offset := at.Zone()
	span.offset = int64(offset)
	start, end := at.ZoneBounds()
	if !start.IsZero() {
		span.start = start.Unix()
	}
	if !end.IsZero() {
		// Past a zone's table, ZoneBounds ends a leap year one day early.
		span.end = max(end.Unix(), unix+1)
	}
	return span
}

// Unix returns the instant at which the wall clock reads local. Where a change
// of offset skips or repeats that reading it takes the later of the two
// candidates, as PostgreSQL does.
func (c *ZoneClock) Unix(local int64) int64 {
	_, later := c.Candidates(local)
	return later
}

// Candidates returns the instants that a wall-clock reading stands for under
// the offsets before and after a change that skips or repeats it. Any other
// reading gives one instant twice.
func (c *ZoneClock) Candidates(local int64) (earlier, later int64) {
	if local-SecondsPerDay >= c.start && local+SecondsPerDay < c.end {
		return local - c.offset, local - c.offset
	}
	before, after := c.Offset(local-SecondsPerDay), c.Offset(local+SecondsPerDay)
	a, b := local-before, local-after
	switch validA, validB := c.Offset(a) == before, c.Offset(b) == after; {
	case validA == validB:
		return min(a, b), max(a, b)
	case validA:
		return a, a
	}
	return b, b
}
