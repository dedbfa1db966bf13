package replication

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"encoding/json"
	"io"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/pgch/pgch/cluster"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/table"
)

// The calls between replicas.
const (
	// storeCall takes the sender's number and an encoded payload.
	storeCall = "replication/store"
	// fileCall takes the name of a file, and gives its bytes.
	fileCall = "replication/file"
	// payloadsCall takes a list of names in JSON, and gives each payload that is here as a frame.
	payloadsCall = "replication/payloads"
	// imageCall takes a position and, if the replica is past it, gives its own and an encoded payload.
	imageCall = "replication/image"
)

const (
	// parallelFetches hides the time that a small file takes to sync.
	parallelFetches = 4
	// transferBytes is how much is sent at once.
	transferBytes = 256 << 10
	// maxBatchBytes bounds the payloads that are fetched, and applied, at once.
	maxBatchBytes = 16 << 20
)

// errMissing means that every other replica has answered, and none can give what was asked for.
var errMissing = sqlerr.New(sqlerr.UndefinedFile, "no other replica has the data")

func (r *Replica) serve() {
	r.node.Handle(storeCall, r.receive)
	r.node.Handle(fileCall, r.serveFile)
	r.node.Handle(payloadsCall, r.servePayloads)
	r.node.Handle(imageCall, r.serveImage)
	r.serveAwait()
}

// fromAny calls the peers in turn, one of them first, until read has all that it wants from one's reply.
func (r *Replica) fromAny(ctx context.Context, first uint32, call string, request []byte, read func(io.Reader) error) error {
	peers := r.peers(r.node.Replicas())
	if at := slices.IndexFunc(peers, func(m cluster.Member) bool { return m.Number == first }); at > 0 {
		peers[0], peers[at] = peers[at], peers[0]
	}
	var failure error
	for _, m := range peers {
		if !m.Live {
			failure = cmp.Or(failure, error(sqlerr.New(sqlerr.CannotConnectNow, "replica %q, which may have the data, is not live", m.Replica)))
			continue
		}
		reply, err := r.node.Call(ctx, m, call, bytes.NewReader(request))
		if err == nil {
			err = read(reply)
			reply.Close()
		}
		if err == nil {
			return nil
		}
		if code := sqlerr.From(err).Code; code != sqlerr.UndefinedFile && code != sqlerr.DataCorrupted {
			failure = err
		}
	}
	return cmp.Or(failure, error(errMissing))
}

// fetchFiles makes sure that the spool has some files, durably.
func (r *Replica) fetchFiles(ctx context.Context, files []table.Blob, first uint32) error {
	if len(files) == 0 {
		return nil
	}
	fetches, ctx := errgroup.WithContext(ctx)
	fetches.SetLimit(parallelFetches)
	for _, file := range files {
		if !r.shard.Spool.Touch(file) && ctx.Err() == nil {
			fetches.Go(func() error { return r.download(ctx, file, first) })
		}
	}
	interrupted := ctx.Err()
	if err := cmp.Or(fetches.Wait(), interrupted); err != nil {
		return err
	}
	return r.shard.Spool.Sync()
}

func (r *Replica) download(ctx context.Context, file table.Blob, first uint32) error {
	_, err, _ := r.downloads.Do(string(file), func() (any, error) {
		return nil, r.fromAny(ctx, first, fileCall, []byte(file), func(reply io.Reader) error {
			return r.shard.Spool.Receive(file, progressReader{reply, r})
		})
	})
	return err
}

// progressReader tells those who wait for the replica that it is not stuck.
type progressReader struct {
	io.Reader
	replica *Replica
}

func (p progressReader) Read(buf []byte) (int, error) {
	p.replica.mu.Lock()
	p.replica.progressed = time.Now()
	p.replica.mu.Unlock()
	return p.Reader.Read(buf)
}

func (r *Replica) serveFile(_ context.Context, request io.Reader, reply io.Writer) error {
	var name strings.Builder
	if _, err := io.Copy(&name, io.LimitReader(request, 1<<10)); err != nil {
		return err
	}
	f, err := r.shard.Spool.Open(table.Blob(name.String()))
	if err != nil {
		return err
	}
	defer f.Close()
	_, err = io.CopyBuffer(reply, struct{ io.Reader }{f}, make([]byte, transferBytes))
	return err
}

// fetchPayloads returns those of some entries, and has the spool keep them. An entry that does nothing has nil.
func (r *Replica) fetchPayloads(ctx context.Context, entries []entry) ([]*table.Payload, error) {
	found := map[table.Blob][]byte{}
	var lacking []table.Blob
	for _, e := range entries {
		if e.Payload == "" {
			continue
		}
		encoded, err := r.shard.Spool.Payload(e.Payload)
		if err != nil {
			return nil, err
		}
		if found[e.Payload] = encoded; encoded == nil {
			lacking = append(lacking, e.Payload)
		}
	}
	if len(lacking) > 0 {
		if err := r.downloadPayloads(ctx, lacking, entries[0].Node, found); err != nil {
			return nil, err
		}
	}
	payloads := make([]*table.Payload, len(entries))
	for i, e := range entries {
		if e.Payload == "" {
			continue
		}
		var err error
		if payloads[i], err = table.DecodePayload(found[e.Payload]); err != nil {
			return nil, err
		}
	}
	return payloads, nil
}

func (r *Replica) downloadPayloads(ctx context.Context, names []table.Blob, first uint32, found map[table.Blob][]byte) error {
	request, _ := json.Marshal(names)
	var fetched [][]byte
	err := r.fromAny(ctx, first, payloadsCall, request, func(reply io.Reader) error {
		all, err := io.ReadAll(reply)
		for len(all) > 0 && err == nil {
			size, n := binary.Uvarint(all)
			if n <= 0 || size > uint64(len(all)-n) {
				return io.ErrUnexpectedEOF
			}
			encoded := all[n:][:size]
			if name := table.BlobOf(encoded); found[name] == nil && slices.Contains(names, name) {
				found[name], fetched = encoded, append(fetched, encoded)
			}
			all = all[n:][size:]
		}
		if err == nil && len(fetched) < len(names) {
			return errMissing
		}
		return err
	})
	return cmp.Or(err, r.shard.Spool.PutPayloads(fetched...))
}

func (r *Replica) servePayloads(_ context.Context, request io.Reader, reply io.Writer) error {
	var names []table.Blob
	if err := json.NewDecoder(request).Decode(&names); err != nil {
		return err
	}
	out := bufio.NewWriterSize(reply, transferBytes)
	for _, name := range names {
		encoded, err := r.shard.Spool.Payload(name)
		if err != nil {
			return err
		}
		if encoded != nil {
			out.Write(binary.AppendUvarint(nil, uint64(len(encoded))))
			out.Write(encoded)
		}
	}
	return out.Flush()
}

// installImage takes the tables of any replica that is ahead of this one.
func (r *Replica) installImage(ctx context.Context) error {
	var position uint64
	var image *table.Payload
	err := r.fromAny(ctx, 0, imageCall, binary.BigEndian.AppendUint64(nil, r.shard.Position()), func(reply io.Reader) error {
		if err := binary.Read(reply, binary.BigEndian, &position); err != nil {
			return err
		}
		encoded, err := io.ReadAll(progressReader{reply, r})
		if err == nil {
			image, err = table.DecodePayload(encoded)
		}
		return err
	})
	if err != nil {
		return err
	}
	var fetched []table.Blob
	if err := r.shard.Install(position, image, func(files []table.Blob) error {
		fetched = files
		return r.fetchFiles(ctx, files, 0)
	}); err != nil {
		// Not errMissing: another replica is ahead, so the entries are not lost.
		return sqlerr.New(sqlerr.CannotConnectNow, "cannot copy another replica's tables: %v", err)
	}
	r.shard.Spool.Named(position, "", fetched)
	r.node.Logger().Info("copied the replicated tables of another replica", "position", position, "files", len(fetched))
	return nil
}

func (r *Replica) serveImage(_ context.Context, request io.Reader, reply io.Writer) error {
	var after uint64
	if err := binary.Read(request, binary.BigEndian, &after); err != nil {
		return err
	}
	if r.shard.Position() <= after {
		return errMissing
	}
	position, image, err := r.shard.Image()
	if err != nil {
		return err
	}
	r.shard.Spool.Named(position, "", image.Files) // kept until the one that asks is past it
	_, err = reply.Write(append(binary.BigEndian.AppendUint64(nil, position), image.Encode()...))
	return err
}
