// Package embedded runs a member of etcd inside pgch. Both of its ports admit
// only those who have the cluster's secret.
package embedded

import (
	"cmp"
	"context"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"go.etcd.io/etcd/client/pkg/v3/transport"
	"go.etcd.io/etcd/server/v3/embed"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/pgch/pgch/cluster"
)

// Config says where a member lives.
type Config struct {
	// Dir is the member's own folder.
	Dir       string
	Authority *cluster.Authority
	// Clients and Peers are the addresses to listen on. A port of 0 is picked at the first start, and kept.
	Clients, Peers string
	// Host is the name under which other machines reach both.
	Host string
	// Join has the URLs of a running embedded etcd, for a first start that is to enlarge it.
	Join   []string
	Logger *slog.Logger
}

// state is what a member must not forget. The others know it by its ports.
type state struct {
	ClientPort, PeerPort string
	// Members is the list that it joined, in the form of etcd's --initial-cluster, or empty if it was the first.
	Members string
}

// Server is a running member.
type Server struct {
	// URL is where other machines' nodes reach the member, and LocalURL where this one's do.
	URL, LocalURL string

	etcd     *embed.Etcd
	stop     context.CancelFunc
	promoted chan struct{}
}

// Start starts a member. It does not wait for a quorum.
func Start(ctx context.Context, config Config) (*Server, error) {
	config.Logger = cmp.Or(config.Logger, slog.New(slog.DiscardHandler))
	if err := os.MkdirAll(config.Dir, 0o700); err != nil {
		return nil, err
	}
	var s state
	statePath := filepath.Join(config.Dir, "member.json")
	if err := cluster.ReadState(statePath, &s); err != nil {
		return nil, err
	}
	options := embed.NewConfig()
	options.Dir = filepath.Join(config.Dir, "data")
	_, err := os.Stat(filepath.Join(options.Dir, "member"))
	isNew := err != nil
	clients, err := settle(config.Clients, &s.ClientPort)
	if err != nil {
		return nil, err
	}
	peers, err := settle(config.Peers, &s.PeerPort)
	if err != nil {
		return nil, err
	}
	options.ListenClientUrls, options.AdvertiseClientUrls = urls(clients), urls(net.JoinHostPort(config.Host, s.ClientPort))
	options.ListenPeerUrls, options.AdvertisePeerUrls = urls(peers), urls(net.JoinHostPort(config.Host, s.PeerPort))
	options.Name = options.AdvertisePeerUrls[0].Host
	if err := cluster.WriteState(statePath, s); err != nil {
		return nil, err
	}
	if isNew && len(config.Join) > 0 {
		if s.Members, err = enlist(ctx, config, options.AdvertisePeerUrls[0]); err != nil {
			return nil, fmt.Errorf("joining the etcd at %v: %w", config.Join, err)
		}
		if err := cluster.WriteState(statePath, s); err != nil {
			return nil, err
		}
	}
	if options.InitialCluster = options.InitialClusterFromName(options.Name); s.Members != "" {
		options.InitialCluster, options.ClusterState = s.Members, embed.ClusterStateFlagExisting
	}
	local, _, _ := net.SplitHostPort(clients)
	if local == "" || net.ParseIP(local).IsUnspecified() {
		local = "127.0.0.1"
	}
	if options.ClientTLSInfo, err = writeCertificates(config, config.Host, local, "localhost"); err != nil {
		return nil, err
	}
	options.PeerTLSInfo = options.ClientTLSInfo
	tune(options, config.Logger)

	server := &Server{URL: options.AdvertiseClientUrls[0].String(), LocalURL: "https://" + net.JoinHostPort(local, s.ClientPort), promoted: make(chan struct{})}
	if server.etcd, err = embed.StartEtcd(options); err != nil {
		return nil, err
	}
	ctx, server.stop = context.WithCancel(context.WithoutCancel(ctx))
	go func() {
		defer close(server.promoted)
		server.promote(ctx, config)
	}()
	return server, nil
}

// ID is the member's in etcd.
func (s *Server) ID() uint64 { return uint64(s.etcd.Server.MemberID()) }

// Close stops the member.
func (s *Server) Close() {
	s.stop()
	<-s.promoted
	// Close waits for the listeners, which wait for a member that has never had a quorum unless it is stopped first.
	s.etcd.Server.Stop()
	s.etcd.Close()
}

func tune(options *embed.Config, logger *slog.Logger) {
	options.EnableGRPCGateway = false
	options.AutoCompactionMode, options.AutoCompactionRetention = embed.CompactorModePeriodic, "5m"
	options.MaxWalFiles, options.MaxSnapFiles = 2, 2
	options.WarningUnaryRequestDuration = time.Minute
	log := zapcore.AddSync(slog.NewLogLogger(logger.With("from", "etcd").Handler(), slog.LevelDebug).Writer())
	fatal := zapcore.AddSync(slog.NewLogLogger(logger.With("from", "etcd").Handler(), slog.LevelError).Writer())
	encoder := zapcore.NewConsoleEncoder(zapcore.EncoderConfig{MessageKey: "message", ConsoleSeparator: " "})
	options.ZapLoggerBuilder = embed.NewZapLoggerBuilder(zap.New(zapcore.NewTee(
		zapcore.NewCore(encoder, log, zap.WarnLevel), zapcore.NewCore(encoder, fatal, zap.DPanicLevel))))
}

func urls(address string) []url.URL { return []url.URL{{Scheme: "https", Host: address}} }

// settle returns an address with its port chosen, which it notes in kept.
func settle(address string, kept *string) (string, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return "", err
	}
	if port != "0" {
		*kept = port
	} else if *kept == "" {
		listener, err := cluster.ListenLasting(host)
		if err != nil {
			return "", err
		}
		defer listener.Close()
		*kept = strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
	}
	// etcd listens only on numeric addresses.
	resolved, err := net.ResolveTCPAddr("tcp", net.JoinHostPort(cmp.Or(host, "0.0.0.0"), *kept))
	if err != nil {
		return "", err
	}
	return resolved.String(), nil
}

// writeCertificates puts a new certificate where etcd, which takes only files, can read it.
func writeCertificates(config Config, hosts ...string) (transport.TLSInfo, error) {
	own, err := config.Authority.Issue(hosts...)
	if err != nil {
		return transport.TLSInfo{}, err
	}
	key, err := x509.MarshalPKCS8PrivateKey(own.PrivateKey)
	write := func(name, kind string, der []byte) string {
		path := filepath.Join(config.Dir, name)
		err = errors.Join(err, os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600))
		return path
	}
	info := transport.TLSInfo{
		CertFile: write("node.crt", "CERTIFICATE", own.Certificate[0]), KeyFile: write("node.key", "PRIVATE KEY", key),
		TrustedCAFile: write("ca.crt", "CERTIFICATE", config.Authority.Certificate.Raw), ClientCertAuth: true,
		SkipClientSANVerify: true, // a member's connections may come from any of its machine's addresses
	}
	return info, err
}
