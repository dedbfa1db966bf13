package table

import (
	"context"
	"time"

	"github.com/pgch/pgch/sqlerr"
)

var errLockTimeout = sqlerr.New(sqlerr.LockNotAvailable, "canceling statement due to lock timeout")

type lockTimeoutKey struct{}

// WithLockTimeout bounds each wait for another transaction under ctx, unless timeout is 0.
func WithLockTimeout(ctx context.Context, timeout time.Duration) context.Context {
	if timeout == 0 {
		return ctx
	}
	return context.WithValue(ctx, lockTimeoutKey{}, timeout)
}

// HasLockTimeout reports whether ctx bounds such waits.
func HasLockTimeout(ctx context.Context) bool { return ctx.Value(lockTimeoutKey{}) != nil }

// LockWait is one wait for other transactions.
type LockWait struct{ expired <-chan time.Time }

// Await returns nil once ready is closed. All its calls share the lock timeout of ctx.
func (w *LockWait) Await(ctx context.Context, ready <-chan struct{}) error {
	if timeout, ok := ctx.Value(lockTimeoutKey{}).(time.Duration); ok && w.expired == nil {
		w.expired = time.After(timeout)
	}
	select {
	case <-ready:
		return nil
	case <-w.expired:
		return errLockTimeout
	case <-ctx.Done():
		return ctx.Err()
	}
}
