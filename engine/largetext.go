package engine

import (
	"context"
	"runtime"
	"time"

	"github.com/pgch/pgch/budget"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
)

const (
	// A text of largeText bytes or more pays for its syntax tree, at treeBytes for each of its own.
	largeText = 256 << 10
	treeBytes = 24
	// parseWait bounds the wait for that memory, which nothing can cancel.
	parseWait = 10 * time.Second
)

// parse reads a text, and returns the account that pays for the trees of a large one. That is
// closed when the last statement has run, or else when that has been collected.
func (s *Session) parse(text string) (trees []sql.Statement, paid *budget.Account, err error) {
	if len(text) >= largeText {
		ctx, cancel := context.WithTimeout(context.Background(), parseWait)
		defer cancel()
		paid = s.engine.pool.Aside()
		defer func() {
			if len(trees) == 0 {
				paid.Close()
			}
		}()
		if paid.Grow(ctx, int64(len(text)+treeBytes*tokenBytes(text))) != nil {
			return nil, paid, sqlerr.New(sqlerr.OutOfMemory, "out of memory: there is no room to parse %s of SQL", budget.Size(len(text))).
				WithHint("Send large amounts of data with COPY.")
		}
	}
	trees, err = sql.ParseIn(text, s.settings.dialect(), s.database)
	return trees, paid, err
}

// leavePaid hands parse's account to the statements that it was opened for.
func leavePaid(statements []*Statement, paid *budget.Account) {
	if n := len(statements); paid != nil && n > 0 {
		statements[n-1].paid = paid
		runtime.AddCleanup(statements[n-1], (*budget.Account).Close, paid)
	}
}

// tokenBytes counts the bytes of a text outside its strings, which cost a tree no more than themselves.
func tokenBytes(text string) (n int) {
	quoted := false
	for i := range len(text) {
		if text[i] == '\'' {
			quoted = !quoted
		} else if !quoted {
			n++
		}
	}
	return n
}
