//go:build linux

package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// null stands for NULL in an answer.
const null = `\N`

type answer struct {
	rows [][]string
	// elapsed leaves out the benchmark's own cost of reaching a peer.
	elapsed time.Duration
}

type connection interface {
	query(sql string) (answer, error)
	// drain runs a query and lets its rows go.
	drain(sql string) (answer, error)
	close()
}

// engine is a database's process, and a first connection to it.
type engine struct {
	name, dir string
	temporary bool
	// launch starts the process and sets connect.
	launch  func(*engine) error
	process *exec.Cmd
	connect func() (connection, error)
	// url is empty unless the engine is a server.
	url string
	// startup is how long the last start took to answer.
	startup time.Duration
	connection
}

func (e *engine) isPgch() bool       { return e.name == "pgch" || e.name == "pgch-1" }
func (e *engine) hasMergeTree() bool { return e.isPgch() || e.name == "clickhouse" }

// start opens an engine on a folder, or on a temporary one if dir is empty.
func (b *bench) start(name, dir string) (_ *engine, err error) {
	e := &engine{name: name, dir: dir, temporary: dir == "", launch: b.launchPeer}
	switch {
	case e.isPgch():
		e.launch = b.launchPgch
	case name == "postgres":
		e.launch = b.launchPostgres
	}
	if e.temporary {
		e.dir, err = os.MkdirTemp(b.scratch, name)
	} else {
		err = os.MkdirAll(dir, 0o700)
	}
	if err != nil {
		return nil, err
	}
	return e, e.open()
}

func (e *engine) open() (err error) {
	began := time.Now()
	if err := e.launch(e); err != nil {
		return fmt.Errorf("starting %s: %w", e.name, err)
	}
	for {
		e.connection, err = e.connect()
		if e.startup = time.Since(began); err == nil {
			return nil
		}
		if e.url == "" || e.startup > time.Minute {
			e.stop()
			return fmt.Errorf("starting %s: %w", e.name, err)
		}
		time.Sleep(2 * time.Millisecond)
	}
}

func (e *engine) stop() {
	if e.connection != nil {
		e.connection.close()
	}
	e.process.Process.Signal(syscall.SIGINT)
	e.process.Wait()
	e.connection = nil
}

func (e *engine) close() {
	if e.stop(); e.temporary {
		os.RemoveAll(e.dir)
	}
}

// restartCold starts the engine again with none of its files in the page cache.
func (e *engine) restartCold() error {
	e.stop()
	return errors.Join(e.eachFile(func(path string, _ fs.FileInfo) {
		if file, err := os.Open(path); err == nil {
			file.Sync()
			unix.Fadvise(int(file.Fd()), 0, 0, unix.FADV_DONTNEED)
			file.Close()
		}
	}), e.open())
}

// eachFile passes over files that go while it walks.
func (e *engine) eachFile(visit func(string, fs.FileInfo)) error {
	return filepath.Walk(e.dir, func(path string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode().IsRegular() {
			visit(path, info)
		}
		return nil
	})
}

func (e *engine) exec(statements ...string) error {
	for _, sql := range statements {
		if _, err := e.query(sql); err != nil {
			return fmt.Errorf("%s: %.80s: %w", e.name, sql, err)
		}
	}
	return nil
}

func (e *engine) value(sql string) (string, error) {
	a, err := e.query(sql)
	if err != nil || len(a.rows) != 1 {
		return "", fmt.Errorf("%s: %.80s: %d rows: %v", e.name, sql, len(a.rows), err)
	}
	return a.rows[0][0], nil
}

// cpuTime is what the process has used, from the clock that clock_getcpuclockid(3) names.
func (e *engine) cpuTime() time.Duration {
	var used unix.Timespec
	unix.ClockGettime(int32(^e.process.Process.Pid<<3|2), &used)
	return time.Duration(used.Nano())
}

// with starts those of some engines that were chosen, on temporary folders unless dir is set.
func (b *bench) with(names []string, dir string, work func([]*engine) error) error {
	var running []*engine
	for _, name := range names {
		if !slices.Contains(b.engines, name) {
			continue
		}
		own := ""
		if dir != "" {
			own = filepath.Join(dir, name)
		}
		e, err := b.start(name, own)
		if errors.Is(err, errNoPostgres) {
			fmt.Fprintln(os.Stderr, err)
			continue
		} else if err != nil {
			return err
		}
		defer e.close()
		running = append(running, e)
	}
	return work(running)
}

// each runs work on the engines in turn, and reports the figure that it returns.
func (b *bench) each(running []*engine, m measure, work func(*engine) (float64, error)) (err error) {
	m.Values = map[string]float64{}
	for _, e := range running {
		if m.Values[e.name], err = work(e); err != nil {
			return fmt.Errorf("%s: %w", m.Name, err)
		}
	}
	b.report.add(m)
	return nil
}

// timed returns what work took, by the clock or with -cpu on the processor.
func (b *bench) timed(e *engine, work func() (answer, error)) (answer, error) {
	before := e.cpuTime()
	a, err := work()
	if b.cpu && e.name != "postgres" { // whose work is in other processes
		a.elapsed = e.cpuTime() - before
	}
	return a, err
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }
