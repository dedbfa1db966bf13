package cluster

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/ed25519"
	"crypto/hkdf"
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/hex"
	"errors"
	"math/big"
	"net"
	"time"
)

const (
	// stretching slows the guessing of a secret from a certificate, which any client can ask for.
	stretching = 200_000
	// peerName is in every certificate. Holding the secret is what counts, and not an address.
	peerName = "node.pgch.invalid"
)

// Authority issues the certificates by which nodes know each other. Its key is
// derived from the cluster's secret, so there are no files to hand out.
type Authority struct {
	key         ed25519.PrivateKey
	Certificate *x509.Certificate
	sealer      cipher.AEAD
}

// NewAuthority returns the same authority on every node that has the secret.
func NewAuthority(secret string) (*Authority, error) {
	if secret == "" {
		return nil, errors.New("the cluster's secret is empty")
	}
	seed, err := pbkdf2.Key(sha256.New, secret, []byte("pgch cluster authority"), stretching, ed25519.SeedSize)
	if err != nil {
		return nil, err
	}
	a := &Authority{key: ed25519.NewKeyFromSeed(seed)}
	if a.sealer, err = newSealer(seed); err != nil {
		return nil, err
	}
	template := certificateTemplate("pgch cluster")
	template.SerialNumber, template.KeyUsage = big.NewInt(1), x509.KeyUsageCertSign
	template.IsCA, template.BasicConstraintsValid = true, true
	der, err := x509.CreateCertificate(rand.Reader, template, template, a.key.Public(), a.key)
	if err != nil {
		return nil, err
	}
	a.Certificate, err = x509.ParseCertificate(der)
	return a, err
}

func newSealer(seed []byte) (cipher.AEAD, error) {
	key, err := hkdf.Expand(sha256.New, seed, "pgch values in etcd", 32)
	if err != nil {
		return nil, err
	}
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, err
	}
	return cipher.NewGCMWithRandomNonce(block)
}

// Seal encrypts the value of a key, so that access to etcd is not enough to read it, forge it or move it.
func (n *Node) Seal(key string, value []byte) []byte {
	return n.config.Authority.sealer.Seal(nil, nil, value, []byte(n.clusterID()+key))
}

// Unseal undoes Seal.
func (n *Node) Unseal(key string, sealed []byte) ([]byte, error) {
	return n.config.Authority.sealer.Open(nil, nil, sealed, []byte(n.clusterID()+key))
}

// certificateTemplate never expires: the key of a node's certificate lasts no longer than its process.
func certificateTemplate(name string) *x509.Certificate {
	return &x509.Certificate{Subject: pkix.Name{CommonName: name}, NotBefore: time.Unix(0, 0), NotAfter: time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC)}
}

func (a *Authority) fingerprint() string {
	return hex.EncodeToString(a.key.Public().(ed25519.PublicKey))
}

// Issue makes a certificate for a client, and for a server at some hosts.
func (a *Authority) Issue(hosts ...string) (tls.Certificate, error) {
	public, private, err := ed25519.GenerateKey(rand.Reader)
	if err != nil {
		return tls.Certificate{}, err
	}
	template := certificateTemplate("pgch node")
	template.KeyUsage, template.ExtKeyUsage = x509.KeyUsageDigitalSignature, []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth}
	for _, host := range hosts {
		if ip := net.ParseIP(host); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, host)
		}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, a.Certificate, public, a.key)
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: private}, err
}

// EtcdTLS is for a client of an embedded etcd, or of one whose certificate the system trusts.
// It shows its own certificate only to a server that asks for this authority's.
func (a *Authority) EtcdTLS() (*tls.Config, error) {
	own, err := a.Issue()
	if err != nil {
		return nil, err
	}
	roots, err := x509.SystemCertPool()
	if err != nil {
		roots = x509.NewCertPool()
	}
	roots.AddCert(a.Certificate)
	return &tls.Config{Certificates: []tls.Certificate{own}, RootCAs: roots}, nil
}

// peerTLS is for both ends of a connection between nodes.
func (a *Authority) peerTLS() (*tls.Config, error) {
	own, err := a.Issue(peerName)
	pool := x509.NewCertPool()
	pool.AddCert(a.Certificate)
	return &tls.Config{
		Certificates: []tls.Certificate{own}, MinVersion: tls.VersionTLS13,
		RootCAs: pool, ServerName: peerName, ClientCAs: pool, ClientAuth: tls.RequireAndVerifyClientCert,
	}, err
}
