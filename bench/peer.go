//go:build linux

package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"
)

// peerPackages are ClickHouse and DuckDB as their makers publish them for Node.js, and the public data.
var peerPackages = []string{"chdb@3.4.0", "@duckdb/node-api@2.0.0-r.1", "vega-datasets@3.2.1"}

func (b *bench) installPeers() error {
	cache, err := os.UserCacheDir()
	if err != nil {
		return err
	}
	b.cache = filepath.Join(cache, "pgch-bench")
	marker, wanted := filepath.Join(b.cache, "installed"), strings.Join(peerPackages, " ")
	if installed, _ := os.ReadFile(marker); string(installed) == wanted {
		return nil
	}
	fmt.Fprintln(os.Stderr, "installing the peers into", b.cache)
	install := exec.CommandContext(b.ctx, "npm", append([]string{"install", "--silent", "--no-audit", "--no-fund", "--prefix", b.cache}, peerPackages...)...)
	if output, err := install.CombinedOutput(); err != nil {
		return fmt.Errorf("installing the peers with npm: %w\n%s", err, output)
	}
	return os.WriteFile(marker, []byte(wanted), 0o644)
}

// peer is a process of peer.js.
type peer struct {
	mu       sync.Mutex
	requests *json.Encoder
	// waiting is nil once the process has ended.
	waiting map[int]chan reply
	last    int
}

type reply struct {
	ID          int
	Nanoseconds time.Duration
	Rows, Error string
}

func (b *bench) launchPeer(e *engine) error {
	e.process = exec.Command("node", "peer.js", e.name, e.dir)
	e.process.Env = append(os.Environ(), "NODE_PATH="+filepath.Join(b.cache, "node_modules"), "TZ=UTC", fmt.Sprint("UV_THREADPOOL_SIZE=", dashboards))
	e.process.Stderr = os.Stderr
	theirs, in, err := os.Pipe()
	if err != nil {
		return err
	}
	defer theirs.Close()
	e.process.ExtraFiles = []*os.File{theirs}
	out, err := e.process.StdoutPipe()
	if err := errors.Join(err, e.process.Start()); err != nil {
		return err
	}
	p := &peer{requests: json.NewEncoder(in), waiting: map[int]chan reply{}}
	go func() {
		defer in.Close()
		p.deliver(out)
	}()
	sessions := 0
	e.connect = func() (connection, error) {
		sessions++
		s := session{p, sessions}
		_, err := s.query("SELECT 1")
		return s, err
	}
	return nil
}

func (p *peer) deliver(out io.Reader) {
	for replies := json.NewDecoder(out); ; {
		var r reply
		err := replies.Decode(&r)
		p.mu.Lock()
		if err != nil {
			for _, waiter := range p.waiting {
				waiter <- reply{Error: errPeerEnded.Error()}
			}
			p.waiting = nil
			p.mu.Unlock()
			return
		}
		p.waiting[r.ID] <- r
		delete(p.waiting, r.ID)
		p.mu.Unlock()
	}
}

var errPeerEnded = errors.New("the peer has ended")

type session struct {
	*peer
	id int
}

func (s session) query(sql string) (answer, error) { return s.ask(sql, false) }
func (s session) drain(sql string) (answer, error) { return s.ask(sql, true) }
func (session) close()                             {}

func (s session) ask(sql string, drain bool) (answer, error) {
	replied, err := make(chan reply, 1), errPeerEnded
	s.mu.Lock()
	if s.last++; s.waiting != nil {
		s.waiting[s.last] = replied
		err = s.requests.Encode(map[string]any{"id": s.last, "session": s.id, "sql": sql, "drain": drain})
	}
	s.mu.Unlock()
	if err != nil {
		return answer{}, err
	}
	r := <-replied
	if r.Error != "" {
		return answer{}, errors.New(r.Error)
	}
	a := answer{elapsed: r.Nanoseconds}
	for line := range strings.Lines(r.Rows) {
		a.rows = append(a.rows, strings.Split(strings.TrimSuffix(line, "\n"), "\t"))
	}
	return a, nil
}
