package main

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"sync"
	"time"
)

// certificateFiles is a certificate that is read again when its files change, so that renewing it needs no restart.
type certificateFiles struct {
	certFile, keyFile string
	logger            *slog.Logger

	mu       sync.Mutex
	modified [2]time.Time
	loaded   *tls.Certificate
}

func (f *certificateFiles) reload() error {
	var modified [2]time.Time
	for i, name := range []string{f.certFile, f.keyFile} {
		if info, err := os.Stat(name); err == nil {
			modified[i] = info.ModTime()
		}
	}
	if f.loaded != nil && modified == f.modified {
		return nil
	}
	f.modified = modified
	pair, err := tls.LoadX509KeyPair(f.certFile, f.keyFile)
	if err == nil {
		f.loaded = &pair
	}
	return err
}

func (f *certificateFiles) current() *tls.Certificate {
	f.mu.Lock()
	defer f.mu.Unlock()
	if err := f.reload(); err != nil {
		f.logger.Warn("the TLS certificate has changed and cannot be read, so the old one stays in use", "error", err)
	}
	return f.loaded
}

// generatedCertificate returns the self-signed certificate in a data folder, and makes one if none is there that holds.
func generatedCertificate(dir string, logger *slog.Logger) (*certificateFiles, error) {
	f := &certificateFiles{certFile: filepath.Join(dir, "server.crt"), keyFile: filepath.Join(dir, "server.key"), logger: logger}
	if f.reload() == nil && time.Now().Before(f.loaded.Leaf.NotAfter) {
		return f, nil
	}
	certificate, key, err := selfSign()
	if err != nil {
		return nil, err
	}
	if err := errors.Join(os.WriteFile(f.keyFile, key, 0o600), os.WriteFile(f.certFile, certificate, 0o600)); err != nil {
		return nil, err
	}
	logger.Info("generated a self-signed TLS certificate", "file", f.certFile)
	f.loaded = nil
	return f, f.reload()
}

// selfSign returns a certificate for this machine's names and addresses, and its key, in PEM.
func selfSign() (certificate, key []byte, err error) {
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, nil, err
	}
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "pgch"}, DNSNames: []string{"localhost"},
		NotBefore: time.Now().AddDate(0, 0, -1), NotAfter: time.Now().AddDate(10, 0, 0),
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}, BasicConstraintsValid: true,
	}
	if host, err := os.Hostname(); err == nil {
		template.DNSNames = append(template.DNSNames, host)
	}
	addresses, _ := net.InterfaceAddrs() // without them it still serves sslmode=require and verify-ca
	for _, address := range addresses {
		if network, ok := address.(*net.IPNet); ok {
			template.IPAddresses = append(template.IPAddresses, network.IP)
		}
	}
	if certificate, err = x509.CreateCertificate(rand.Reader, template, template, private.Public(), private); err != nil {
		return nil, nil, err
	}
	if key, err = x509.MarshalPKCS8PrivateKey(private); err != nil {
		return nil, nil, err
	}
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), nil
}
