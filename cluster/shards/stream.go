package shards

import (
	"bytes"
	"context"
	"io"

	"github.com/pgch/pgch/cluster"
	"github.com/pgch/pgch/sqlerr"
)

const (
	// maxReplayBytes is how much of an insert is kept, in equal shares for the shards, so that another replica can take it over.
	maxReplayBytes = 32 << 20
	// maxTakeovers bounds how often that happens.
	maxTakeovers = 3
)

// stream is a transaction's rows for one table of one shard. It is for one goroutine at a time.
type stream struct {
	*Layout
	shard  int
	target Target
	link   *link
	// replay has all the frames so far, while they fit.
	replay []frame
	bytes  int
	failed []uint32
	// ends counts the frames that the shard answers. anonymous says that some statement has no token.
	ends      int
	anonymous bool
	// open says that the current statement's header has been sent, and rows counts what has followed.
	open bool
	rows int64
}

// link is a call to one replica.
type link struct {
	replica uint32
	stop    context.CancelFunc
	w       *io.PipeWriter
	// answers is closed, after err is set, once the replica has stopped answering.
	answers  chan totals
	answered int
	err      error
}

func (l *link) close() {
	l.stop()
	l.w.Close()
	for range l.answers {
	}
}

// dial returns once a replica is ready for rows. The link outlives the statement that opens it.
func (s *stream) dial(ctx context.Context, m cluster.Member) (*link, error) {
	lasting, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer context.AfterFunc(ctx, stop)()
	r, w := io.Pipe()
	reply, err := s.node.Call(lasting, m, insertCall, struct {
		io.Reader
		io.Closer
	}{io.MultiReader(bytes.NewReader(valueFrame(headerFrame, s.target)), r), r})
	if err != nil {
		stop()
		return nil, err
	}
	if err := readValue(reply, verdictFrame, new(Verdict)); err != nil {
		stop()
		reply.Close()
		return nil, err
	}
	// A replay is answered while it is still being written, so there is room for all that it can cause.
	l := &link{replica: m.Number, stop: stop, w: w, answers: make(chan totals, s.ends+1)}
	go func() {
		defer close(l.answers)
		defer reply.Close()
		defer stop()
		for {
			var answer totals
			if l.err = readValue(reply, endFrame, &answer); l.err != nil {
				return
			}
			l.answers <- answer
		}
	}()
	return l, nil
}

// write returns the replica's own error, if that is why it takes no more.
func (l *link) write(frames ...frame) error {
	for _, f := range frames {
		if _, err := l.w.Write(f); err != nil {
			for range l.answers { // not l.close, which could overtake that error
			}
			return l.err
		}
	}
	return nil
}

// await returns the answer to the last of so many ends.
func (l *link) await(ends int) (answer totals, err error) {
	for ok := true; l.answered < ends; l.answered++ {
		if answer, ok = <-l.answers; !ok {
			return answer, l.err
		}
	}
	return answer, nil
}

// connect gives a replica all that has been sent so far.
func (s *stream) connect(ctx context.Context) error {
	first, errs := firstToOpen(ctx, s.preferred(s.shard, s.failed), s.dial, (*link).close)
	if errs != nil {
		return s.unavailable(ctx, s.shard, errs)
	}
	first.stop()
	s.link = first.value
	return nil
}

// attempt does something with the link. If that fails as mayRepeat allows, it does so again with another replica.
func (s *stream) attempt(ctx context.Context, mayRepeat func(error) bool, do func(*link) error) error {
	for {
		var missed []frame
		if s.link == nil {
			if err := s.connect(ctx); err != nil {
				return err
			}
			missed = s.replay
		}
		unwatch := context.AfterFunc(ctx, s.link.stop)
		err := s.link.write(missed...)
		if err == nil {
			err = do(s.link)
		}
		switch unwatch(); {
		case err == nil:
			return nil
		case ctx.Err() != nil:
			return ctx.Err()
		case !s.replayable() || len(s.failed) == maxTakeovers || !mayRepeat(err):
			return s.blame(s.shard, err)
		}
		s.failed = append(s.failed, s.link.replica)
		s.close()
	}
}

func (s *stream) replayable() bool { return s.bytes <= maxReplayBytes/s.Count() }

// send keeps the frame.
func (s *stream) send(ctx context.Context, f frame) error {
	if err := s.attempt(ctx, replicasFault, func(l *link) error { return l.write(f) }); err != nil {
		return err
	}
	if s.replay, s.bytes = append(s.replay, f), s.bytes+len(f); !s.replayable() {
		s.replay = nil
	}
	return nil
}

// settle waits until the shard has checked the statement's rows and run its views, and returns how many were new.
func (s *stream) settle(ctx context.Context) (added int64, err error) {
	if err := s.send(ctx, valueFrame(endFrame, totals{})); err != nil {
		return 0, err
	}
	s.ends++
	err = s.attempt(ctx, replicasFault, func(l *link) error {
		answer, err := l.await(s.ends)
		added = answer.Rows
		return err
	})
	return added, err
}

// doubtful reports whether a commit that ends in an error may have taken effect.
func doubtful(err error) bool {
	code := sqlerr.From(err).Code
	return code == sqlerr.ConnectionFailure || code == sqlerr.CompletionUnknown || code == sqlerr.QueryCanceled || code == sqlerr.AdminShutdown
}

// commit is repeated only where that cannot store the rows twice.
func (s *stream) commit(ctx context.Context) (uncertain bool, err error) {
	mayRepeat := func(err error) bool {
		if doubtful(err) {
			return !s.anonymous
		}
		code := sqlerr.From(err).Code
		return code == sqlerr.CannotConnectNow || code == sqlerr.SerializationFailure
	}
	err = s.attempt(ctx, mayRepeat, func(l *link) error {
		err := l.write(valueFrame(commitFrame, nil))
		if err == nil {
			_, err = l.await(s.ends + 1)
		}
		uncertain = uncertain || err != nil && doubtful(err)
		return err
	})
	return uncertain, err
}

func (s *stream) close() {
	if s.link != nil {
		s.link.close()
		s.link = nil
	}
}
