package replication

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/pgch/pgch/cluster"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/table"
)

const (
	// resendPause is the time between two tries to reach a replica.
	resendPause = 100 * time.Millisecond
	// maxSends bounds the payloads on their way to one replica. A quorum does not wait for
	// a slow one, which gets from the log what it is not sent.
	maxSends = 64
)

var errBacklog = errors.New("the replica has too many commits still to store")

// Offer implements table.Log.
func (r *Replica) Offer(ctx context.Context, files []table.Blob, quorum table.Quorum) error {
	ctx, cancel := r.within(ctx)
	defer cancel()
	if _, err := r.awaitLease(ctx); err != nil {
		return err
	}
	return r.spread(ctx, (&table.Payload{Files: files}).Encode(), quorum)
}

// copiesNeeded returns how many of a shard's replicas make a quorum.
func copiesNeeded(quorum table.Quorum, replicas, live int) int {
	switch quorum {
	case table.TwoIfLive:
		return min(2, live)
	case table.Majority:
		return replicas/2 + 1
	}
	return int(quorum)
}

// delivery is the end of a try to have a replica store a payload.
type delivery struct {
	to  uint32
	err error
}

// spread sends an encoded payload to all live peers, and returns once enough have
// it, and its files, on their disks. The others go on receiving it.
func (r *Replica) spread(ctx context.Context, encoded []byte, quorum table.Quorum) error {
	deliveries, ended := make(chan delivery), make(chan struct{})
	defer close(ended)
	var stored, sending []uint32
	var failingSince time.Time
	for pause := time.Duration(0); ; pause = resendPause {
		changed := r.node.Changed()
		peers, able := r.peers(r.node.Replicas()), 1
		for _, m := range peers {
			if !m.Live && !slices.Contains(stored, m.Number) {
				continue
			}
			if able++; !slices.Contains(stored, m.Number) && !slices.Contains(sending, m.Number) {
				sending = append(sending, m.Number)
				go func() {
					cluster.Sleep(r.ctx, pause)
					select {
					case deliveries <- delivery{m.Number, r.send(m, encoded)}:
					case <-ended:
					}
				}()
			}
		}
		needed := copiesNeeded(quorum, len(peers)+1, able)
		if len(stored)+1 >= needed {
			return nil
		} else if able < needed {
			return sqlerr.New(sqlerr.CannotConnectNow, "insert_quorum asks for %d replicas, and shard %q has %d that are live", needed, r.self.Shard, able).
				WithHint("Nothing was committed. Try again when they are back, or lower insert_quorum.")
		}
		select {
		case d := <-deliveries:
			sending = slices.DeleteFunc(sending, func(number uint32) bool { return number == d.to })
			if d.err == nil {
				stored = append(stored, d.to)
			} else if d.err == errBacklog { // it may well be making progress
				continue
			} else if failingSince.IsZero() {
				failingSince = time.Now()
			} else if time.Since(failingSince) > patience || sqlerr.From(d.err).Code == sqlerr.DiskFull && able == needed {
				return sqlerr.New(sqlerr.CannotConnectNow, "cannot store the commit on %d replicas: %v", needed, d.err).
					WithHint("Nothing was committed. With insert_quorum = 1 an insert needs no other replica.")
			}
		case <-changed:
			if _, err := r.awaitLease(ctx); err != nil {
				return err
			}
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (r *Replica) send(to cluster.Member, encoded []byte) error {
	defer r.countSends(to, -1)
	if r.countSends(to, 1) > maxSends {
		return errBacklog
	}
	sender := binary.BigEndian.AppendUint32(nil, r.self.Number)
	reply, err := r.node.Call(r.ctx, to, storeCall, io.MultiReader(bytes.NewReader(sender), bytes.NewReader(encoded)))
	if err != nil {
		return err
	}
	defer reply.Close()
	_, err = io.Copy(io.Discard, reply)
	return err
}

func (r *Replica) countSends(to cluster.Member, change int) int {
	r.mu.Lock()
	defer r.mu.Unlock()
	count := r.sends[to.Number] + change
	set(r.sends, to.Number, count, count > 0)
	return count
}

// receive is the other end of send. It fetches the files that it lacks, from the sender if it can.
func (r *Replica) receive(ctx context.Context, request io.Reader, _ io.Writer) error {
	var sender uint32
	if err := binary.Read(request, binary.BigEndian, &sender); err != nil {
		return err
	}
	encoded, err := io.ReadAll(request)
	if err != nil {
		return err
	}
	payload, err := table.DecodePayload(encoded)
	if err != nil {
		return err
	}
	if err := r.fetchFiles(ctx, payload.Files, sender); err != nil || len(payload.Data) == 0 {
		return err
	}
	return r.shard.Spool.PutPayloads(encoded)
}
