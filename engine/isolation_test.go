package engine

import (
	"sync"
	"testing"

	"github.com/pgch/pgch/sqlerr"
)

func TestSerializableFailsOnlyWritersWhoseReadsChanged(t *testing.T) {
	c := newTester(t, "CREATE TABLE a (n integer); CREATE TABLE b (n integer); SET default_transaction_isolation = serializable")
	other := connect(t, c.engine)
	for _, text := range []string{"SELECT * FROM a", "INSERT INTO a VALUES (1)", "INSERT INTO a SELECT count(*) FROM b"} {
		c.run("BEGIN; " + text)
		other.run("INSERT INTO a VALUES (2)")
		c.run("COMMIT")
	}
	c.run("BEGIN; SAVEPOINT s; SELECT count(*) FROM a; ROLLBACK TO s; INSERT INTO b VALUES (1)")
	other.run("INSERT INTO a VALUES (3)")
	c.fails("COMMIT", sqlerr.SerializationFailure)
	c.want("SELECT count(*) FROM b", "0")
}

// Statements that are whole transactions are run again until they win.
func TestRacingStatementsLoseNothing(t *testing.T) {
	c := newTester(t, "CREATE TABLE counter (n integer); INSERT INTO counter VALUES (0); CREATE TABLE serial (n bigint)")
	var running sync.WaitGroup
	for range 4 {
		writer := connect(t, c.engine)
		writer.run("SET default_transaction_isolation = serializable")
		running.Go(func() {
			for range 25 {
				for _, text := range []string{"UPDATE counter SET n = n + 1", "INSERT INTO serial SELECT count(*) FROM serial"} {
					if err := writer.try(text); err != nil {
						t.Error(err)
					}
				}
			}
		})
	}
	running.Wait()
	c.want("SELECT (SELECT n FROM counter), count(DISTINCT n) FROM serial", "100,100")
}
