package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/pgch/pgch/cluster"
	"github.com/pgch/pgch/cluster/embedded"
	"github.com/pgch/pgch/kv"
)

// These have no flags, because other users can read a command line.
const (
	secretVariable       = "PGCH_CLUSTER_SECRET"
	etcdPasswordVariable = "PGCH_ETCD_PASSWORD"
)

const (
	embeddedEtcd = "embedded"
	// shortSecret is the length below which a secret could be guessed from a node's certificate.
	shortSecret = 16
)

// clusterFlags make a server a node of a cluster.
type clusterFlags struct {
	Etcd          []string      `group:"Cluster" placeholder:"URLS" help:"Join a cluster through these etcd servers, with the secret in PGCH_CLUSTER_SECRET. \"embedded\" runs etcd inside pgch."`
	Cluster       string        `group:"Cluster" placeholder:"NAME" help:"The cluster's name (default \"default\")."`
	Shard         string        `group:"Cluster" placeholder:"NAME" help:"This node's shard, which fills {shard} (default 1)."`
	Replica       string        `group:"Cluster" placeholder:"NAME" help:"This node's name in its shard, which fills {replica} (default r1, r2 and so on)."`
	Advertise     string        `group:"Cluster" placeholder:"HOST[:PORT]" help:"Where other machines reach this node (default from --listen)."`
	PeerListen    string        `group:"Cluster" placeholder:"HOST:PORT" help:"Address to accept other nodes on (default a free port from 20000 to 29999, kept through restarts)."`
	PeerAdvertise string        `group:"Cluster" placeholder:"HOST:PORT" help:"Where other nodes reach --peer-listen, if something forwards it."`
	Lease         time.Duration `group:"Cluster" default:"5s" placeholder:"TIME" help:"How long a silent node counts as live (default ${default})."`

	EtcdCA   string `group:"Cluster" name:"etcd-ca" placeholder:"FILE" help:"The authority of etcd's certificate, in PEM."`
	EtcdCert string `group:"Cluster" placeholder:"FILE" help:"A client certificate for etcd, in PEM."`
	EtcdKey  string `group:"Cluster" placeholder:"FILE" help:"That certificate's private key, in PEM."`
	EtcdUser string `group:"Cluster" placeholder:"NAME" help:"Log in to etcd as this user, with the password in PGCH_ETCD_PASSWORD."`

	EtcdJoin       []string `group:"Cluster" placeholder:"URLS" help:"With --etcd embedded, become a member of the etcd that other nodes embed."`
	EtcdListen     string   `group:"Cluster" placeholder:"HOST:PORT" help:"Address on which an embedded etcd accepts nodes (default a free port)."`
	EtcdPeerListen string   `group:"Cluster" placeholder:"HOST:PORT" help:"Address on which it accepts its other members (default a free port)."`
}

// membership is a server's place in its cluster. node is nil in a cluster of one.
type membership struct {
	name cluster.Name
	node *cluster.Node
	etcd *embedded.Server
	lock io.Closer
	// secretFile is set if the secret was generated.
	secretFile string
}

func (f *clusterFlags) embeds() bool { return slices.Equal(f.Etcd, []string{embeddedEtcd}) }

func (f *clusterFlags) check() error {
	switch login := f.EtcdCA + f.EtcdCert + f.EtcdKey + f.EtcdUser; {
	case len(f.Etcd) == 0 && login+f.PeerListen+f.PeerAdvertise != "":
		return errors.New("--etcd: it is needed for the other options of etcd and of peers")
	case !f.embeds() && (len(f.EtcdJoin) > 0 || f.EtcdListen+f.EtcdPeerListen != ""):
		return errors.New("--etcd-join, --etcd-listen and --etcd-peer-listen go with --etcd embedded")
	case f.embeds() && login != "":
		return errors.New("--etcd embedded takes no certificates or user: the cluster's secret is its login")
	case !f.embeds() && slices.Contains(f.Etcd, embeddedEtcd):
		return errors.New("--etcd: give either URLs or embedded (--etcd-join names the other members)")
	case (f.EtcdCert == "") != (f.EtcdKey == ""):
		return errors.New("--etcd-cert and --etcd-key: give both or neither")
	case f.EtcdUser != "" && os.Getenv(etcdPasswordVariable) == "":
		return fmt.Errorf("--etcd-user: %s must be set", etcdPasswordVariable)
	case len(f.Etcd) > 0 && f.Lease < 2*time.Second:
		return errors.New("--lease: etcd grants none under 2s")
	}
	return nil
}

// join makes the server of a data folder, whose clients come to a listener, a node.
func (f *clusterFlags) join(ctx context.Context, dir string, clients net.Listener, logger *slog.Logger) (_ *membership, err error) {
	m := &membership{name: cluster.Name{Cluster: f.Cluster, Shard: f.Shard, Replica: f.Replica}}
	if err := cmp.Or(f.check(), m.name.Check()); err != nil {
		return nil, err
	}
	was, err := cluster.Remembered(dir)
	switch {
	case err != nil:
		return nil, err
	case len(f.Etcd) == 0 && was.Number != 0:
		return nil, fmt.Errorf("--etcd: %s holds %s in cluster %s, whose replicated tables would diverge without it", dir, was.Name, was.Cluster)
	case len(f.Etcd) == 0:
		return m, nil
	}
	// The store has a lock too, but by then a second server would have taken this one's place in etcd.
	if m.lock, err = vfs.Default.Lock(filepath.Join(dir, "cluster.lock")); err != nil {
		return nil, fmt.Errorf("cannot lock %s: %w (%w)", dir, kv.ErrLocked, err)
	}
	defer func() {
		if err != nil {
			m.close()
		}
	}()
	config := cluster.Config{Name: m.name, Dir: dir, Lease: f.Lease, Logger: logger, User: f.EtcdUser, Password: os.Getenv(etcdPasswordVariable)}
	if config.Authority, err = m.authority(dir, f.embeds() && len(f.EtcdJoin) == 0 && was.Number == 0, logger); err != nil {
		return nil, err
	}
	if config.TLS, err = f.etcdTLS(config.Authority); err != nil {
		return nil, err
	}
	bound := clients.Addr().(*net.TCPAddr)
	host, port, err := f.advertised(bound)
	if err != nil {
		return nil, err
	}
	config.Address = net.JoinHostPort(host, port)
	if config.Endpoints, err = f.reachEtcd(ctx, m, config, bound.IP.String(), host); err != nil {
		return nil, err
	}
	if m.etcd != nil {
		config.EtcdMember = m.etcd.ID()
	}
	if config.Listener, err = f.listenForPeers(bound.IP.String(), was.Peer); err != nil {
		return nil, err
	}
	_, port, _ = net.SplitHostPort(config.Listener.Addr().String())
	config.Peer = cmp.Or(f.PeerAdvertise, net.JoinHostPort(hostOf(f.PeerListen, host), port))
	if m.node, err = cluster.Join(ctx, config); err != nil {
		return nil, fmt.Errorf("joining the cluster: %w", err)
	}
	return m, nil
}

func (m *membership) close() {
	if m.node != nil {
		m.node.Close()
	}
	if m.etcd != nil {
		m.etcd.Close()
	}
	if m.lock != nil {
		m.lock.Close()
	}
}

// announce says how to start the next node beside an embedded etcd, whose port nobody else knows.
func (m *membership) announce(out io.Writer) {
	if m.etcd == nil {
		return
	}
	secret := "the same " + secretVariable
	if m.secretFile != "" {
		secret = fmt.Sprintf("%s=$(cat %s)", secretVariable, m.secretFile)
	}
	fmt.Fprintf(out, "Other nodes join with --etcd %s --cluster %s and %s\n", m.etcd.URL, m.node.Self().Cluster, secret)
}

// authority reads the cluster's secret. The first node of an embedded etcd may make one up.
func (m *membership) authority(dir string, mayGenerate bool, logger *slog.Logger) (*cluster.Authority, error) {
	secret := os.Getenv(secretVariable)
	if secret == "" {
		m.secretFile = filepath.Join(dir, "cluster-secret")
		stored, err := os.ReadFile(m.secretFile)
		switch secret = strings.TrimSpace(string(stored)); {
		case errors.Is(err, os.ErrNotExist) && !mayGenerate:
			err = fmt.Errorf("--etcd: %s must be set, to the same random text on every node", secretVariable)
		case errors.Is(err, os.ErrNotExist):
			secret = rand.Text()
			err = cluster.WriteFile(m.secretFile, []byte(secret+"\n"))
		}
		if err != nil {
			return nil, err
		}
	}
	if len(secret) < shortSecret {
		logger.Warn("the cluster's secret is short enough to guess", "variable", secretVariable)
	}
	return cluster.NewAuthority(secret)
}

func (f *clusterFlags) etcdTLS(authority *cluster.Authority) (*tls.Config, error) {
	config, err := authority.EtcdTLS()
	if err != nil {
		return nil, err
	}
	if f.EtcdCA != "" {
		pem, err := os.ReadFile(f.EtcdCA)
		if err != nil {
			return nil, fmt.Errorf("--etcd-ca: %w", err)
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("--etcd-ca: %s has no certificate in PEM", f.EtcdCA)
		}
	}
	if f.EtcdCert != "" {
		if config.Certificates[0], err = tls.LoadX509KeyPair(f.EtcdCert, f.EtcdKey); err != nil {
			return nil, fmt.Errorf("--etcd-cert and --etcd-key: %w", err)
		}
	}
	return config, nil
}

// reachEtcd returns etcd's URLs, having started it if it is embedded.
func (f *clusterFlags) reachEtcd(ctx context.Context, m *membership, node cluster.Config, bound, host string) (_ []string, err error) {
	if !f.embeds() {
		return etcdURLs("--etcd", f.Etcd, f.EtcdCA+f.EtcdCert != "")
	}
	anyPort := net.JoinHostPort(bound, "0")
	config := embedded.Config{
		Dir: filepath.Join(node.Dir, "etcd"), Authority: node.Authority, Logger: node.Logger,
		Clients: cmp.Or(f.EtcdListen, anyPort), Peers: cmp.Or(f.EtcdPeerListen, anyPort), Host: hostOf(f.EtcdListen, host),
	}
	if config.Join, err = etcdURLs("--etcd-join", f.EtcdJoin, true); err != nil {
		return nil, err
	}
	if m.etcd, err = embedded.Start(ctx, config); err != nil {
		return nil, fmt.Errorf("--etcd embedded: %w", err)
	}
	return []string{m.etcd.LocalURL}, nil
}

// etcdURLs gives all addresses one scheme. The client would use the first one's for the rest.
func etcdURLs(flag string, addresses []string, secure bool) (urls []string, err error) {
	scheme := "http://"
	if secure || slices.ContainsFunc(addresses, func(a string) bool { return strings.HasPrefix(a, "https://") }) {
		scheme = "https://"
	}
	for _, address := range addresses {
		bare := strings.TrimSuffix(strings.TrimPrefix(strings.TrimSpace(address), scheme), "/")
		if _, port, err := net.SplitHostPort(bare); err != nil || port == "" || strings.ContainsAny(bare, "/@") {
			return nil, fmt.Errorf("%s: each address must be like %s127.0.0.1:2379", flag, scheme)
		}
		urls = append(urls, scheme+bare)
	}
	return urls, nil
}

// advertised returns where other machines reach the address that clients come to.
func (f *clusterFlags) advertised(bound *net.TCPAddr) (host, port string, err error) {
	if host, port, err = net.SplitHostPort(f.Advertise); err != nil {
		host, port = strings.Trim(f.Advertise, "[]"), fmt.Sprint(bound.Port)
	}
	switch {
	case net.ParseIP(host).IsUnspecified() || strings.ContainsAny(host, "/ @"):
		return "", "", fmt.Errorf("--advertise: %q is not an address that another machine can dial", f.Advertise)
	case host != "":
		return host, port, nil
	case !bound.IP.IsUnspecified():
		return bound.IP.String(), port, nil
	}
	own, err := net.InterfaceAddrs()
	for _, address := range own {
		if network, ok := address.(*net.IPNet); ok && network.IP.IsGlobalUnicast() && network.IP.To4() != nil {
			return network.IP.String(), port, nil
		}
	}
	return "127.0.0.1", port, err
}

// hostOf returns the host that an address listens on, or another if it is not one in particular.
func hostOf(address, otherwise string) string {
	if host, _, _ := net.SplitHostPort(address); host != "" && !net.ParseIP(host).IsUnspecified() {
		return host
	}
	return otherwise
}

// listenForPeers prefers the port that the node had, where the others find it even without etcd.
func (f *clusterFlags) listenForPeers(host, was string) (net.Listener, error) {
	if f.PeerListen != "" {
		return listen("--peer-listen", f.PeerListen)
	}
	if _, port, err := net.SplitHostPort(was); err == nil {
		if listener, err := net.Listen("tcp", net.JoinHostPort(host, port)); err == nil {
			return listener, nil
		}
	}
	return cluster.ListenLasting(host)
}
