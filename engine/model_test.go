package engine

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/tests/effort"
)

var histories = flag.Int("histories", effort.Choose(1, 2), "how many random histories TestTableFollowsModel runs on each engine")

// modelRow is a row of the table under test. note is empty while the table has no such column.
type modelRow struct {
	key, version, sign int
	value, expires     int64
	note               string
}

// model is a table as the list of all rows that were inserted and not deleted. It never merges, so
// a history holds only statements whose effect cannot depend on when the real table did.
type model struct {
	*tester
	random *rand.Rand
	disk   *vfs.MemFS
	now    atomic.Int64
	kind   catalog.Engine
	rows   []modelRow
	// epoch is the least version of a new row. It passes those of rows that may have expired.
	epoch int
	// valueName is what the column of values is called now.
	valueName string
	hasNote   bool
	history   []string
}

const modelKeys = 8

func TestTableFollowsModel(t *testing.T) {
	for _, kind := range catalog.Engines {
		if strings.HasSuffix(string(kind), "Log") || kind == catalog.Distributed {
			continue // the first are Memory under other names, and the last stores nothing
		}
		for seed := range *histories {
			t.Run(fmt.Sprint(kind, "/", seed), func(t *testing.T) {
				m := &model{random: rand.New(rand.NewPCG(uint64(seed), uint64(len(kind)))), disk: vfs.NewCrashableMem(), kind: kind, valueName: "v"}
				m.now.Store(2_000_000_000)
				m.open(t)
				defer m.close()
				m.create()
				for range 120 {
					m.step()
					m.compare()
				}
			})
		}
	}
}

func (m *model) open(t testing.TB) {
	m.tester = connect(t, openEngine(t, Options{FS: m.disk, Clock: func() time.Time { return time.Unix(m.now.Load(), 0) }}))
}

func (m *model) close() {
	if m.Failed() {
		m.Log(strings.Join(m.history, ";\n"))
	}
	m.Close()
	if err := m.engine.Close(); err != nil {
		m.Error(err)
	}
}

func (m *model) do(format string, args ...any) {
	m.history = append(m.history, fmt.Sprintf(format, args...))
	m.run(m.history[len(m.history)-1])
}

func (m *model) valueType(integer string) string {
	if m.kind == catalog.AggregatingMergeTree {
		return "SimpleAggregateFunction(max, " + integer + ")"
	}
	return integer
}

func (m *model) create() {
	storage := string(m.kind) + map[catalog.Engine]string{
		catalog.ReplacingMergeTree: "(ver)", catalog.CollapsingMergeTree: "(sign)", catalog.VersionedCollapsingMergeTree: "(sign, ver)",
	}[m.kind]
	engineColumns := "ver UInt32, sign Int8"
	if m.kind.MergesRows() {
		engineColumns = "ver UInt32 EPHEMERAL, sign Int8 EPHEMERAL"
	}
	if m.kind.HasKeys() {
		storage += " PARTITION BY k % 2 ORDER BY k TTL expires"
	}
	m.do("CREATE TABLE t (k UInt8, %s, v %s, twice Int64 ALIAS v * 2, expires DateTime) ENGINE = %s", engineColumns, m.valueType("Int32"), storage)
}

func (m *model) step() {
	key := m.random.IntN(modelKeys)
	switch m.random.IntN(29) {
	case 0, 1:
		m.do("DELETE FROM t WHERE k = %d", key)
		m.rows = slices.DeleteFunc(m.rows, func(r modelRow) bool { return r.key == key && !m.expired(r) })
	case 2, 3:
		m.do("ALTER TABLE t UPDATE %[1]s = %[1]s * 2 WHERE k = %d", m.valueName, key)
		m.double(func(k int) bool { return k == key })
	case 4:
		if m.kind != catalog.Null {
			m.do("OPTIMIZE TABLE t FINAL")
		}
	case 5, 6:
		m.history = append(m.history, fmt.Sprint("-- the time is ", m.now.Add(10)))
		m.epoch += 3
	case 7:
		m.history = append(m.history, "-- restart")
		m.close()
		m.open(m.TB)
	case 8:
		m.toggleNote()
	case 9:
		m.do("ALTER TABLE t MODIFY COLUMN %s %s", m.valueName, m.valueType([]string{"Int32", "Int64"}[key%2]))
	case 10:
		m.do("ALTER TABLE t MODIFY COLUMN %s %s", m.valueName, []string{"FIRST", "AFTER expires"}[key%2])
	case 11:
		m.do("ALTER TABLE t RENAME COLUMN %[1]s TO %[1]s_", m.valueName)
		m.valueName += "_"
	case 12:
		m.do("BEGIN; DELETE FROM t WHERE k < %d; ALTER TABLE t MODIFY COLUMN %s %s; ROLLBACK", key, m.valueName, m.valueType("Int128"))
	case 13:
		m.do("CREATE TABLE next CLONE AS t; EXCHANGE TABLES t AND next; DROP TABLE next")
	case 17:
		m.history = append(m.history, "-- crash")
		left := m.disk.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: 50 * m.random.IntN(3), RNG: rand.New(rand.NewPCG(m.random.Uint64(), 0))})
		m.close()
		m.disk = left
		m.open(m.TB)
	case 14, 15, 16:
		if m.kind.HasKeys() {
			m.alterParts(key % 2)
		}
	default:
		m.insert()
	}
}

func (m *model) alterParts(partition int) {
	switch m.random.IntN(6) {
	case 0:
		m.do("ALTER TABLE t DROP PARTITION %d", partition)
		m.rows = slices.DeleteFunc(m.rows, func(r modelRow) bool { return r.key%2 == partition })
	case 1:
		m.do("ALTER TABLE t DETACH PARTITION %d", partition)
		m.do("ALTER TABLE t ATTACH PARTITION %d", partition)
	case 2:
		m.do("ALTER TABLE t MATERIALIZE TTL")
	case 3:
		m.do("ALTER TABLE t REMOVE TTL")
		m.compare()
		m.do("ALTER TABLE t MODIFY TTL expires")
	case 4:
		m.do("ALTER TABLE t DROP INDEX IF EXISTS i, ADD INDEX i twice TYPE set(10), MATERIALIZE INDEX i")
	case 5:
		m.do("ALTER TABLE t UPDATE %[1]s = %[1]s * 2 IN PARTITION %d WHERE k < 4", m.valueName, partition)
		m.double(func(key int) bool { return key%2 == partition && key < 4 })
	}
}

func (m *model) double(chosen func(key int) bool) {
	for i := range m.rows {
		if chosen(m.rows[i].key) {
			m.rows[i].value *= 2
		}
	}
}

func (m *model) toggleNote() {
	note := func(modelRow) string { return "" }
	if m.hasNote = !m.hasNote; !m.hasNote {
		m.do("ALTER TABLE t DROP COLUMN note")
	} else if m.random.IntN(2) == 0 {
		m.do("ALTER TABLE t ADD COLUMN note String DEFAULT 'a' FIRST")
		note = func(modelRow) string { return "a" }
	} else {
		m.do("ALTER TABLE t ADD COLUMN note String DEFAULT toString(k)")
		note = func(r modelRow) string { return strconv.Itoa(r.key) }
	}
	for i, r := range m.rows {
		m.rows[i].note = note(r)
	}
}

func (m *model) insert() {
	before := len(m.rows)
	for range 1 + m.random.IntN(5) {
		r := modelRow{key: m.random.IntN(modelKeys), version: m.epoch + m.random.IntN(3), sign: 1, value: m.random.Int64N(7) - 3}
		if r.expires = m.now.Load()/20*20 + 25 + 20*m.random.Int64N(4); m.hasNote {
			r.note = []string{"a", "b"}[m.random.IntN(2)]
		}
		if m.kind == catalog.CollapsingMergeTree || m.kind == catalog.VersionedCollapsingMergeTree {
			r.version = len(m.history)*10 + len(m.rows) - before
			if i := slices.IndexFunc(m.final(), func(state modelRow) bool { return state.key == r.key }); i >= 0 {
				cancel := m.final()[i]
				cancel.sign = -1
				if m.rows = append(m.rows, cancel); m.random.IntN(3) == 0 {
					continue
				}
			}
		}
		m.rows = append(m.rows, r)
	}
	var values []string
	for _, r := range m.rows[before:] {
		values = append(values, fmt.Sprintf("(%d, %d, %d, %d, toDateTime(%d)%s)", r.key, r.version, r.sign, r.value, r.expires, m.ifNote(", '"+r.note+"'")))
	}
	m.do("INSERT INTO t (k, ver, sign, %s, expires%s) VALUES %s", m.valueName, m.ifNote(", note"), strings.Join(values, ", "))
}

func (m *model) ifNote(text string) string {
	if m.hasNote {
		return text
	}
	return ""
}

func (m *model) expired(r modelRow) bool { return m.kind.HasKeys() && r.expires <= m.now.Load() }

// final returns what the engine leaves of the rows, expired or not.
func (m *model) final() (rows []modelRow) {
	for _, r := range m.rows {
		i := slices.IndexFunc(rows, func(kept modelRow) bool {
			return kept.key == r.key && (m.kind.PicksRows() || m.kind.MergesRows() && kept.expires == r.expires && kept.note == r.note)
		})
		switch {
		case m.kind == catalog.Null:
		case i < 0:
			rows = append(rows, r)
		case m.kind == catalog.SummingMergeTree:
			rows[i].value += r.value
		case m.kind == catalog.AggregatingMergeTree:
			rows[i].value = max(rows[i].value, r.value)
		case r.sign < 0:
			rows = slices.Delete(rows, i, i+1)
		case r.version >= rows[i].version:
			rows[i] = r
		}
	}
	return slices.DeleteFunc(rows, func(r modelRow) bool { return m.kind == catalog.SummingMergeTree && r.value == 0 })
}

func (m *model) compare() {
	var want []string
	for _, r := range slices.DeleteFunc(m.final(), m.expired) {
		want = append(want, fmt.Sprintf("%d,%d,%d,%d%s", r.key, r.value, r.value*2, r.expires, m.ifNote(","+r.note)))
	}
	from := "t"
	if m.kind.HasFinal() {
		from = "t FINAL"
	}
	m.run(fmt.Sprintf("SELECT k, %s, twice, toUnixTimestamp(expires)%s FROM %s", m.valueName, m.ifNote(", note"), from))
	slices.Sort(want)
	if got := slices.Sorted(slices.Values(m.tester.rows)); !slices.Equal(got, want) {
		m.Fatalf("\n got: %v\nwant: %v", got, want)
	}
	positive := slices.DeleteFunc(m.final(), func(r modelRow) bool { return m.expired(r) || r.value <= 0 })
	if got := m.run("SELECT count(*) FROM " + from + " WHERE twice > 0"); got != strconv.Itoa(len(positive)) {
		m.Fatalf("%s values are positive, want %d", got, len(positive))
	}
	if got := m.run("SELECT count(*) FROM " + from); got != strconv.Itoa(len(want)) {
		m.Fatalf("count(*) is %s, want %d", got, len(want))
	}
}
