package tests

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/pgch/pgch/tests/effort"
)

var (
	soakTime        = flag.Duration("soak", effort.Choose(time.Second, 3*time.Second), "how long TestSoak runs")
	soakConnections = flag.Int("soak-connections", 40, "how many clients TestSoak has")
)

const soakSchema = `
CREATE TABLE events (ts DateTime, client UInt32, name String, n Int64) ENGINE = MergeTree PARTITION BY client % 4 ORDER BY (client, ts);
CREATE MATERIALIZED VIEW totals ENGINE = SummingMergeTree ORDER BY client AS SELECT client, sum(n) AS total FROM events GROUP BY client;
CREATE MATERIALIZED VIEW names AS SELECT name, count(*) AS uses FROM events GROUP BY name;
CREATE MATERIALIZED VIEW recent REFRESH EVERY 1 SECOND ENGINE = MergeTree ORDER BY client AS SELECT client, max(ts) AS ts FROM events GROUP BY client;
CREATE TABLE passing (ts DateTime, note String) ENGINE = MergeTree ORDER BY ts TTL ts + INTERVAL 2 SECOND`

// soakClient mixes all kinds of work on one connection, which it now and then drops.
type soakClient struct {
	*soak
	id     int
	random *rand.Rand
	conn   *pgconn.PgConn
}

type soak struct {
	*server
	metrics string
	// The sum of events.n lies between what was acknowledged and what was sent.
	acknowledged, sent, steps atomic.Int64
}

// TestSoak checks that mixed work loses nothing, and leaves no goroutine, descriptor, file or memory behind.
func TestSoak(t *testing.T) {
	dir := t.TempDir()
	s := &soak{server: launch(t, "serve", "--data", dir, "--http", "127.0.0.1:0", "--memory", "1GiB")}
	s.await()
	admin := s.connect()
	execute(t, admin, soakSchema)
	s.metrics = s.awaitLog(`http://\S+`) + "metrics"
	before := s.scrape()

	var clients sync.WaitGroup
	ends := time.Now().Add(*soakTime)
	for id := range *soakConnections {
		c := &soakClient{soak: s, id: id, random: rand.New(rand.NewPCG(1, uint64(id)))}
		clients.Go(func() { c.run(ends) })
	}
	var heaps []float64
	for time.Now().Before(ends) && !t.Failed() {
		time.Sleep(*soakTime / 10)
		now := s.scrape()
		heaps = append(heaps, now["go_memstats_heap_alloc_bytes"])
		t.Logf("%7d steps, %4.0f MB resident, %4.0f MB of heap, %4.0f goroutines, %4.0f descriptors, %4.0f parts, %8.0f rows", s.steps.Load(),
			now["process_resident_memory_bytes"]/1e6, now["go_memstats_heap_alloc_bytes"]/1e6, now["go_goroutines"], now["process_open_fds"], now["pgch_parts"], now["pgch_rows"])
		if crowded := now["pgch_partition_parts_max"]; crowded > float64(300+*soakConnections) {
			t.Errorf("a partition has %.0f parts", crowded)
		}
	}
	clients.Wait()
	if half := len(heaps) / 2; *soakTime >= 5*time.Minute && !t.Failed() && slices.Min(heaps[half:]) > 1.5*slices.Max(heaps[:half]) {
		t.Errorf("the heap grew: %.0f", heaps)
	}

	var stored, viewed int64
	if err := admin.QueryRow(t.Context(), "SELECT (SELECT sum(n) FROM events), (SELECT sum(total) FROM totals)").Scan(&stored, &viewed); err != nil {
		t.Fatal(err)
	}
	if stored != viewed || stored < s.acknowledged.Load() || stored > s.sent.Load() {
		t.Errorf("%d sent, %d acknowledged, %d stored, %d in the view", s.sent.Load(), s.acknowledged.Load(), stored, viewed)
	}
	for id := range *soakConnections {
		execute(t, admin, fmt.Sprintf("DROP TABLE IF EXISTS own%d CASCADE", id))
	}
	execute(t, admin, "DROP TABLE events, passing CASCADE")
	var leftOver string
	for range 300 {
		after := s.scrape()
		files, _ := filepath.Glob(filepath.Join(dir, "[pt]*", "*")) // parts and tmp
		const slack = 8                                             // for Pebble's files and compactions
		if after["go_goroutines"] <= before["go_goroutines"]+slack && after["process_open_fds"] <= before["process_open_fds"]+slack && after["pgch_connections"] == 1 && files == nil {
			return
		}
		leftOver = fmt.Sprint(after["go_goroutines"]-before["go_goroutines"], " goroutines, ", after["process_open_fds"]-before["process_open_fds"], " descriptors, ", after["pgch_connections"]-1, " sessions, ", files)
		time.Sleep(100 * time.Millisecond)
	}
	t.Errorf("left over: %s", leftOver)
}

func (s *soak) scrape() map[string]float64 {
	response, err := http.Get(s.metrics)
	if err != nil {
		s.t.Fatal(err)
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	series := map[string]float64{}
	for line := range strings.Lines(string(body)) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), " ")
		series[name], _ = strconv.ParseFloat(value, 64)
	}
	return series
}

func (c *soakClient) run(ends time.Time) {
	defer func() {
		if c.conn != nil {
			c.conn.Close(context.Background())
		}
	}()
	for time.Now().Before(ends) && !c.t.Failed() {
		var err error
		if c.conn == nil {
			c.conn, err = pgconn.Connect(c.t.Context(), c.url())
		} else {
			err = c.step()
		}
		if c.steps.Add(1); err != nil {
			c.t.Errorf("client %d: %v", c.id, err)
		}
	}
}

func (c *soakClient) step() error {
	own := fmt.Sprint("own", c.id)
	row := fmt.Sprintf("INSERT INTO events VALUES (now(), %d, 'name %d', 1)", c.id, c.random.IntN(50))
	bulk := fmt.Sprintf("INSERT INTO events SELECT now(), %d, concat('name ', toString(number %% 50)), 1 FROM numbers(40000)", c.id)
	switch luck := c.random.IntN(400); {
	case luck < 200:
		return c.insert(1, row)
	case luck < 220:
		return c.insert(2, "BEGIN; "+row+"; SAVEPOINT s; "+row+"; ROLLBACK TO s; "+row+"; COMMIT")
	case luck < 221:
		return c.insert(40000, bulk)
	case luck < 240:
		return c.exec("INSERT INTO passing SELECT now(), toString(number) FROM numbers(200)")
	case luck < 290:
		return c.exec(fmt.Sprintf(`SELECT throwIf(coalesce((SELECT sum(n) FROM events WHERE client = %d), 0) <> coalesce((SELECT sum(total) FROM totals WHERE client = %[1]d), 0))`, c.id))
	case luck < 300:
		return c.exec("SELECT throwIf(coalesce((SELECT sum(uses) FROM names), 0) <> (SELECT count(*) FROM events))")
	case luck < 320:
		return c.exec("SELECT note, count(*), rank() OVER (ORDER BY count(*)) FROM passing JOIN recent USING (ts) GROUP BY note ORDER BY note LIMIT 5")
	case luck < 325:
		return c.exec("SELECT (SELECT count(*) FROM system.parts), (SELECT count(*) FROM system.processes), (SELECT count(*) FROM pg_stat_activity), (SELECT count(*) FROM pg_class)")
	case luck < 335:
		return c.exec(fmt.Sprintf(`DROP TABLE IF EXISTS %s CASCADE; CREATE TABLE %[1]s (k Int64, v String) ENGINE = ReplacingMergeTree ORDER BY k;
			CREATE MATERIALIZED VIEW %[1]s_keys AS SELECT k %% 3 AS r, count(*) FROM %[1]s GROUP BY r; INSERT INTO %[1]s SELECT number, 'v' FROM numbers(100);
			ALTER TABLE %[1]s ADD COLUMN w Int32 DEFAULT 7; DELETE FROM %[1]s WHERE k < 10`, own), "40001")
	case luck < 337:
		return c.exec(fmt.Sprintf("CREATE MATERIALIZED VIEW IF NOT EXISTS %s_feed ENGINE = MergeTree ORDER BY note AS SELECT note FROM passing WHERE note = '7'", own), "40001")
	case luck < 345:
		return c.exec(fmt.Sprintf("DROP MATERIALIZED VIEW IF EXISTS %s_feed", own), "40001")
	case luck < 346:
		return c.exec("OPTIMIZE TABLE totals FINAL")
	case luck < 356:
		return c.cancel("SELECT uniqExact(cityHash64(number) % 100000) FROM numbers(1000000000000)")
	case luck < 366:
		return c.dropAfter("SELECT * FROM events")
	case luck < 376:
		return c.dropAfter("BEGIN; " + row + "; DECLARE c CURSOR FOR SELECT * FROM events; FETCH 1 FROM c; CREATE TEMP TABLE scratch AS SELECT 1")
	case luck < 386:
		return c.dropAfter("COPY events FROM STDIN")
	case luck < 388:
		return c.dropAfter("BEGIN; " + bulk)
	}
	c.sent.Add(1)
	return c.dropAfter(row)
}

func (c *soakClient) insert(rows int64, sql string) error {
	c.sent.Add(rows)
	err := c.exec(sql)
	if err == nil {
		c.acknowledged.Add(rows)
	}
	return err
}

func (c *soakClient) exec(sql string, tolerated ...string) error {
	err := c.conn.Exec(c.t.Context(), sql).Close()
	if e, ok := errors.AsType[*pgconn.PgError](err); err == nil || ok && slices.Contains(tolerated, e.Code) {
		return nil
	}
	return fmt.Errorf("%.60s: %w", sql, err)
}

// cancel asks again and again, since a request does nothing until the statement has begun.
func (c *soakClient) cancel(endless string) error {
	ended := make(chan error, 1)
	go func() { ended <- c.exec(endless, "57014") }()
	for {
		select {
		case err := <-ended:
			return err
		case <-time.After(time.Duration(1+c.random.IntN(10)) * time.Millisecond):
			c.conn.CancelRequest(c.t.Context())
		}
	}
}

// dropAfter sends a statement, and soon closes or resets the socket without reading.
func (c *soakClient) dropAfter(sql string) error {
	c.conn.Exec(context.Background(), sql)
	time.Sleep(time.Duration(c.random.IntN(5000)) * time.Microsecond)
	socket := c.conn.Conn().(*net.TCPConn)
	if c.conn = nil; c.random.IntN(2) == 0 {
		socket.SetLinger(0)
	}
	return socket.Close()
}
