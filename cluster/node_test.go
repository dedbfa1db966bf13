package cluster_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pgch/pgch/cluster"
	"github.com/pgch/pgch/cluster/clustertest"
	"github.com/pgch/pgch/sqlerr"
)

// awaitMembers waits until a node's members are as described, with a minus for one that is not live.
func awaitMembers(t *testing.T, n *cluster.Node, want string) {
	t.Helper()
	for deadline := time.After(30 * time.Second); ; {
		changed := n.Changed()
		var got []string
		for _, m := range n.Members() {
			got = append(got, m.Shard+"/"+m.Replica+map[bool]string{false: "-"}[m.Live])
		}
		if strings.Join(got, " ") == want {
			return
		}
		select {
		case <-changed:
		case <-deadline:
			t.Fatalf("the members are %v, want %s", got, want)
		}
	}
}

func TestMembersComeAndGo(t *testing.T) {
	t.Parallel()
	c, dir := clustertest.Start(t), t.TempDir()
	first, second := c.Node(t, "s10", "a", t.TempDir()), c.Node(t, "s2", "a", dir)
	c.Node(t, "s2", "", t.TempDir())
	awaitMembers(t, first, "s2/a s2/r3 s10/a")
	if err := first.Forget(t.Context(), second.Self()); sqlerr.From(err).Code != sqlerr.ObjectInUse {
		t.Errorf("dropping a live node: %v", err)
	}
	second.Close()
	awaitMembers(t, first, "s2/a- s2/r3 s10/a")
	if err := first.Forget(t.Context(), second.Self()); err != nil {
		t.Fatal(err)
	}
	awaitMembers(t, first, "s2/r3 s10/a")
	again := c.Node(t, "", "", dir)
	if again.Self().Name != second.Self().Name || again.Self().Number != second.Self().Number {
		t.Errorf("%+v came back as %+v", second.Self(), again.Self())
	}
	again.Close()
	if heir := c.Node(t, "s2", "a", t.TempDir()); heir.Self().Number != 4 {
		t.Errorf("a new folder has the number %d", heir.Self().Number)
	}
	refused(t, c.Config(t, "s2", "a", dir), "another data folder has taken the place")
}

func TestNodesThatJoinAtOnceGetNumbersOfTheirOwn(t *testing.T) {
	t.Parallel()
	c, numbers := clustertest.Start(t), make([]uint32, 8)
	var joining sync.WaitGroup
	for i := range numbers {
		joining.Go(func() { numbers[i] = c.Node(t, "s", fmt.Sprint("r", i), t.TempDir()).Self().Number })
	}
	if joining.Wait(); !slices.Equal(slices.Sorted(slices.Values(numbers)), []uint32{1, 2, 3, 4, 5, 6, 7, 8}) {
		t.Errorf("the numbers are %v", numbers)
	}
}

func refused(t *testing.T, config cluster.Config, words string) {
	t.Helper()
	n, err := cluster.Join(t.Context(), config)
	if err == nil {
		n.Close()
	}
	if err == nil || !strings.Contains(err.Error(), words) {
		t.Errorf("got %v, want %q", err, words)
	}
}

func TestJoinRefusesImpostors(t *testing.T) {
	t.Parallel()
	c, dir, copied := clustertest.Start(t), t.TempDir(), t.TempDir()
	n := c.Node(t, "s", "a", dir)
	if err := os.CopyFS(copied, os.DirFS(dir)); err != nil {
		t.Fatal(err)
	}
	refused(t, c.Config(t, "s", "a", t.TempDir()), "is running already")
	refused(t, c.Config(t, "s", "a", copied), "is running already")
	refused(t, c.Config(t, "other", "a", copied), "cannot become")
	refused(t, c.Config(t, "s/1", "a", t.TempDir()), "letters, digits")
	refused(t, clustertest.Start(t).Config(t, "s", "a", copied), "this etcd does not hold")
	stranger := c.Config(t, "s", "b", t.TempDir())
	stranger.Authority, _ = cluster.NewAuthority("another secret")
	refused(t, stranger, "the secret is not")
	if _, err := n.Lease(); err != nil {
		t.Errorf("the node that was there has lost its lease: %v", err)
	}
}

func TestNodeStartsWithoutEtcd(t *testing.T) {
	t.Parallel()
	c, dir := clustertest.Start(t), t.TempDir()
	other := c.Node(t, "s", "b", t.TempDir())
	cluster.Answer(other, "double", func(_ context.Context, n int) (int, error) { return 2 * n, nil })
	c.Node(t, "s", "a", dir).Close()
	config := c.Config(t, "s", "a", dir)
	config.Endpoints = []string{"https://" + config.Peer} // which is not etcd
	n, err := cluster.Join(t.Context(), config)
	if err != nil {
		t.Fatal(err)
	}
	defer n.Close()
	if _, err := n.Lease(); sqlerr.From(err).Code != sqlerr.CannotConnectNow {
		t.Errorf("its lease: %v", err)
	}
	var doubled int
	if err := n.Ask(t.Context(), n.Members()[1], "double", 21, &doubled); err != nil || doubled != 42 {
		t.Errorf("a call to a member that it remembers: %d, %v", doubled, err)
	}
}

func TestCalls(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t)
	callee, caller := c.Node(t, "s", "a", t.TempDir()), c.Node(t, "s", "b", t.TempDir())
	read := func(m cluster.Member, name string, request io.Reader) (string, error) {
		reply, err := caller.Call(t.Context(), m, name, request)
		if err != nil {
			return "", err
		}
		defer reply.Close()
		all, err := io.ReadAll(reply)
		return string(all), err
	}
	callee.Handle("echo", func(_ context.Context, r io.Reader, w io.Writer) error {
		_, err := io.Copy(w, r)
		return err
	})
	large := bytes.Repeat([]byte("more than any window "), 1<<20)
	if got, err := read(callee.Self(), "echo", bytes.NewReader(large)); err != nil || got != string(large) {
		t.Errorf("echo: %d bytes, %v", len(got), err)
	}

	for _, sent := range []string{"", "some"} {
		callee.Handle("fail", func(_ context.Context, _ io.Reader, w io.Writer) error {
			io.Copy(w, strings.NewReader(sent))
			return sqlerr.New(sqlerr.DivisionByZero, "nøll\n").WithHint("Don't.")
		})
		got, err := read(callee.Self(), "fail", nil)
		if e := sqlerr.From(err); got != sent || e.Code != sqlerr.DivisionByZero || e.Message != "nøll\n" || e.Hint != "Don't." || cluster.Unreachable(err) {
			t.Errorf("a handler's error after %q: %q, %+v", sent, got, e)
		}
	}
	callee.Handle("panic", func(context.Context, io.Reader, io.Writer) error { panic("on purpose") })
	if _, err := read(callee.Self(), "panic", nil); sqlerr.From(err).Code != sqlerr.InternalError {
		t.Errorf("a panic: %v", err)
	}
	mistaken := callee.Self()
	mistaken.Number = 9
	if _, err := read(mistaken, "echo", nil); !cluster.Unreachable(err) {
		t.Errorf("a call meant for another node: %v", err)
	}

	ended := make(chan error, 2)
	callee.Handle("flood", func(_ context.Context, _ io.Reader, w io.Writer) (err error) {
		for err == nil {
			_, err = w.Write(large)
		}
		ended <- err
		return nil
	})
	for _, stopsServing := range []bool{false, true} {
		reply, err := caller.Call(t.Context(), callee.Self(), "flood", nil)
		if err != nil {
			t.Fatal(err)
		}
		if stopsServing {
			callee.StopServing()
			if _, err := io.Copy(io.Discard, reply); !cluster.Unreachable(err) {
				t.Errorf("a reply that was cut short: %v", err)
			}
		}
		reply.Close()
		<-ended
	}
}

func TestLockPassesOnWithItsLease(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t)
	a, b := c.Node(t, "s", "a", t.TempDir()), c.Node(t, "s", "b", t.TempDir())
	lock := func(n *cluster.Node) func() {
		unlock, err := n.Lock(t.Context(), "work")
		if err != nil {
			t.Fatal(err)
		}
		return unlock
	}
	lock(b)()
	lock(a)
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	if _, err := b.Lock(ctx, "work"); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("a lock that another holds: %v", err)
	}
	a.Close()
	lock(b)()
}

func FuzzExpand(f *testing.F) {
	for _, seed := range []string{"/tables/{shard}/t", "{cluster}{replica}", "{", "{nothing}", "}{}"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		got, err := cluster.Name{Cluster: "c", Shard: "s", Replica: "r"}.Expand(text)
		want := strings.NewReplacer("{cluster}", "c", "{shard}", "s", "{replica}", "r").Replace(text)
		if strings.Contains(want, "{") != (err != nil) || err == nil && got != want {
			t.Errorf("%q gave %q, %v", text, got, err)
		}
	})
}

func TestACallCanEndWhileItsRequestIsIdle(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t)
	caller, callee := c.Node(t, "s", "a", t.TempDir()), c.Node(t, "s", "b", t.TempDir())
	awaitMembers(t, caller, "s/a s/b")
	callee.Handle("stall", func(ctx context.Context, _ io.Reader, reply io.Writer) error {
		_, err := reply.Write([]byte("begun"))
		<-ctx.Done()
		return err
	})
	idle, _ := io.Pipe()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	reply, err := caller.Call(ctx, callee.Self(), "stall", idle)
	if err != nil {
		t.Fatal(err)
	}
	defer reply.Close()
	cancel()
	if _, err := io.ReadAll(reply); err != context.Canceled {
		t.Errorf("the call ended in %v", err)
	}
}
