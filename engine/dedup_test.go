package engine

import (
	"fmt"
	"strings"
	"sync"
	"testing"
)

func insertWithToken(token any, values string) string {
	return fmt.Sprintf("INSERT INTO a SETTINGS insert_deduplication_token = '%v' VALUES %s", token, values)
}

func TestConcurrentRetriesAddOnce(t *testing.T) {
	c := newTester(t, partitionedPair)
	var clients sync.WaitGroup
	for range 4 {
		client := connect(t, c.engine)
		clients.Go(func() {
			for token := range 50 {
				if err := client.try(insertWithToken(token, "(1, 1)")); err != nil {
					t.Error(err)
				}
			}
		})
	}
	clients.Wait()
	c.want("SELECT count(*) FROM a", "50")
}

func TestTokensLastAsLongAsTheyShould(t *testing.T) {
	c := newTester(t, `CREATE TABLE a (p UInt8, n Int64) ENGINE = MergeTree PARTITION BY p ORDER BY p SETTINGS non_replicated_deduplication_window = 2`)
	adds := func(token string, want int) {
		t.Helper()
		if c.run(insertWithToken(token, "(1, 1), (2, 2)")); c.tag != fmt.Sprint("INSERT 0 ", want) {
			t.Errorf("token %s: %s, want %d rows", token, c.tag, want)
		}
	}
	c.run("BEGIN")
	adds("x", 2)
	adds("x", 0)
	c.run("ROLLBACK")
	adds("x", 2)
	adds("y", 2)
	adds("x", 0)
	adds("z", 2)
	adds("x", 2) // it has left the window
	c.run("ALTER TABLE a MODIFY COLUMN n Int32")
	c.run("ALTER TABLE a DROP PARTITION 1")
	adds("x", 0)
	c.run("ALTER TABLE a DROP PARTITION 2")
	adds("x", 2)
	c.run("TRUNCATE a")
	adds("x", 2)

	c.run("SET insert_deduplication_token = 'copied'")
	for range 2 {
		c.input = strings.NewReader("3\t3\n")
		c.run("COPY a FROM STDIN")
	}
	c.want("SELECT count(*) FROM a", "3")
}
