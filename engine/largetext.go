package engine

import (
	"context"
	"runtime"
	"strings"
	"time"

	"github.com/pgch/pgch/budget"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
)

const (
	// A text of largeText bytes or more pays for its syntax tree and plan.
	largeText = 256 << 10
	// wordBytes is about what those take for a name or a literal, and valueBytes for one after
	// VALUES, most of which go straight into vectors.
	wordBytes, valueBytes = 768, 160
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
		if paid.Grow(ctx, treeBytes(text)) != nil {
			return nil, paid, sqlerr.New(sqlerr.OutOfMemory, "out of memory: there is no room to parse %s of SQL", budget.Size(len(text))).
				WithHint("Send large amounts of data with COPY.")
		}
	}
	trees, err = sql.ParseIn(text, s.settings.Dialect(), s.database)
	return trees, paid, err
}

// leavePaid hands parse's account to the statements that it was opened for.
func leavePaid(statements []*Statement, paid *budget.Account) {
	if n := len(statements); paid != nil && n > 0 {
		statements[n-1].paid = paid
		runtime.AddCleanup(statements[n-1], (*budget.Account).Close, paid)
	}
}

// treeBytes estimates the memory that a text will take. It need not agree with the lexer.
func treeBytes(text string) int64 {
	bytes, each := 3*int64(len(text)), int64(wordBytes)
	inWord := func(c byte) bool { return c|0x20-'a' < 26 || c-'0' < 10 || c == '_' || c == '.' || c >= 0x80 }
	for i := 0; i < len(text); i++ {
		start := i
		switch {
		case text[i] == '\'':
			for i++; i < len(text) && text[i] != '\''; {
				i++
			}
		case inWord(text[i]):
			for i+1 < len(text) && inWord(text[i+1]) {
				i++
			}
			if strings.EqualFold(text[start:i+1], "values") {
				each = valueBytes
			}
		default:
			continue
		}
		bytes += each
	}
	return bytes
}
