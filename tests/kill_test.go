package tests

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/pgch/pgch/tests/effort"
)

// Each insert is a batch with a number of its own and `size` rows, numbered from 0.
var killSchema = []string{
	`CREATE TABLE source (batch UInt64, size UInt32, n UInt32, tag String) ENGINE = MergeTree PARTITION BY n % 2 ORDER BY (tag, batch)`,
	`CREATE TABLE per_batch (batch UInt64, total UInt64) ENGINE = SummingMergeTree ORDER BY batch`,
	`CREATE MATERIALIZED VIEW per_batch_mv TO per_batch AS SELECT batch, count() AS total FROM source GROUP BY batch`,
	`CREATE MATERIALIZED VIEW overall ENGINE = SummingMergeTree ORDER BY k AS SELECT batch % 3 AS k, sum(total) AS total FROM per_batch GROUP BY k`,
	`CREATE MATERIALIZED VIEW per_tag ENGINE = AggregatingMergeTree ORDER BY tag AS SELECT tag, sumState(n) AS s FROM source GROUP BY tag`,
	`CREATE MATERIALIZED VIEW firsts ENGINE = MergeTree ORDER BY batch AS SELECT batch, size FROM source WHERE n = 0`,
}

// viewsAgree is one statement, so that it reads one snapshot. Each column is true or NULL.
const viewsAgree = `SELECT
	(SELECT count() FROM source) = (SELECT sum(total) FROM per_batch),
	(SELECT count() FROM source) = (SELECT sum(total) FROM overall),
	(SELECT count() FROM source) = (SELECT sum(size) FROM firsts),
	(SELECT sum(n) FROM source) = (SELECT sumMerge(s) FROM per_tag),
	(SELECT count() FROM source) = 0`

// ledger records what writers sent, and what the server acknowledged.
type ledger struct {
	next         atomic.Uint64
	acknowledged sync.Map // batch to size
	count        atomic.Int64
}

func TestKilledServerKeepsEveryAcknowledgedInsertOnce(t *testing.T) {
	const writers, insertsPerRound = 6, 60
	s := startServer(t)
	execute(t, s.connect(), killSchema...)
	random := rand.New(rand.NewPCG(1, 2))
	var book ledger
	for round := range effort.Choose(5, 15) {
		var clients sync.WaitGroup
		var killed atomic.Bool
		repeat := func(conn *pgx.Conn, step func(conn *pgx.Conn) error) {
			clients.Go(func() {
				for {
					if err := step(conn); err != nil {
						if _, refused := errors.AsType[*pgconn.PgError](err); refused || errors.Is(err, errDisagree) || !killed.Load() {
							t.Errorf("round %d: %v", round, err)
						}
						return
					}
				}
			})
		}
		for writer := range writers {
			r := rand.New(rand.NewPCG(uint64(round), uint64(writer)))
			repeat(s.connect(), func(conn *pgx.Conn) error { return book.insert(t.Context(), conn, r, writer == 0) })
		}
		repeat(s.connect(), func(conn *pgx.Conn) error { return checkViews(t.Context(), conn) })
		repeat(s.connect(), func(conn *pgx.Conn) error {
			time.Sleep(20 * time.Millisecond)
			_, err := conn.Exec(t.Context(), "OPTIMIZE TABLE source FINAL; OPTIMIZE TABLE per_batch FINAL")
			return err
		})

		for enough := book.count.Load() + insertsPerRound; book.count.Load() < enough && !t.Failed(); {
			time.Sleep(time.Millisecond)
		}
		time.Sleep(time.Duration(random.IntN(250)) * time.Millisecond)
		killed.Store(true)
		s.stop(syscall.SIGKILL)
		clients.Wait()
		s.start()
		if book.audit(t, s.connect()); t.Failed() {
			t.Fatalf("after kill %d", round+1)
		}
	}
}

// insert sends one batch, by one of the paths that rows can take to the disk.
func (l *ledger) insert(ctx context.Context, conn *pgx.Conn, r *rand.Rand, bulk bool) (err error) {
	batch, size := l.next.Add(1), 1+r.IntN(5)
	lines := func(format, separator string) string {
		rows := make([]string, size)
		for n := range rows {
			rows[n] = fmt.Sprintf(format, batch, size, n, r.IntN(50))
		}
		return strings.Join(rows, separator)
	}
	switch choice := r.IntN(4); {
	case bulk && choice == 0:
		size = 70_000 + r.IntN(250_000)
		_, err = conn.Exec(ctx, fmt.Sprintf("INSERT INTO source SELECT %d, %d, number, toString(number %% 50) FROM numbers(%[2]d)", batch, size))
	case choice == 1:
		size = 1 + r.IntN(1000)
		_, err = conn.PgConn().CopyFrom(ctx, strings.NewReader(lines("%d,%d,%d,%d", "\n")), "COPY source FROM STDIN (FORMAT csv)")
	case choice == 2:
		var pipeline pgx.Batch
		for n := range size {
			pipeline.Queue("INSERT INTO source VALUES ($1, $2, $3, $4)", batch, size, n, "piped")
		}
		err = conn.SendBatch(ctx, &pipeline).Close()
	default:
		_, err = conn.Exec(ctx, "INSERT INTO source VALUES "+lines("(%d, %d, %d, '%d')", ", "))
	}
	if err == nil {
		l.acknowledged.Store(batch, size)
		l.count.Add(1)
	}
	return err
}

var errDisagree = errors.New("a view disagrees with its source")

func checkViews(ctx context.Context, conn *pgx.Conn) error {
	var agree [4]*bool
	var empty bool
	if err := conn.QueryRow(ctx, viewsAgree).Scan(&agree[0], &agree[1], &agree[2], &agree[3], &empty); err != nil {
		return err
	}
	for view, ok := range agree {
		if ok == nil && !empty || ok != nil && !*ok {
			return fmt.Errorf("%w: comparison %d", errDisagree, view+1)
		}
	}
	return nil
}

// audit checks that every batch there is whole and there once, and that none acknowledged is missing.
func (l *ledger) audit(t *testing.T, conn *pgx.Conn) {
	if err := checkViews(t.Context(), conn); err != nil {
		t.Error(err)
	}
	stored := map[uint64]int{}
	var batch uint64
	var size, rows, distinct, inView int
	result, _ := conn.Query(t.Context(), `
		SELECT batch, size, found, different, coalesce(total, 0)
		FROM (SELECT batch, max(size) AS size, count() AS found, uniqExact(n) AS different FROM source GROUP BY batch) AS s
		LEFT JOIN per_batch FINAL USING (batch)`)
	_, err := pgx.ForEachRow(result, []any{&batch, &size, &rows, &distinct, &inView}, func() error {
		if stored[batch] = size; rows != size || distinct != size || inView != size {
			t.Errorf("batch %d of %d rows has %d, %d of them distinct, and %d in the view", batch, size, rows, distinct, inView)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	for batch, size := range l.acknowledged.Range {
		if stored[batch.(uint64)] != size {
			t.Errorf("acknowledged batch %d of %d rows is lost", batch, size)
		}
	}
}
