package node

import (
	"crypto/tls"
	"fmt"
	"net"

	"github.com/raftid/raftid/internal/certs"
)

// listeners are a node's ports. redis may be nil.
type listeners struct{ http, redis, peer net.Listener }

func (l *listeners) open(config *Config) (err error) {
	var secure *tls.Config
	if config.TLSCert != "" {
		if secure, err = certs.Config(config.TLSCert, config.TLSKey, config.Logger); err != nil {
			return err
		}
	}
	if l.http, err = listenForClients("--http", config.HTTP, config.Token, secure); err != nil {
		return err
	}
	if config.Redis != "" {
		if l.redis, err = listenForClients("--redis", config.Redis, config.Token, secure); err != nil {
			return err
		}
	}
	if l.peer, err = net.Listen("tcp", config.Peer); err != nil {
		return fmt.Errorf("--peer: %w", err)
	}
	return nil
}

func listenForClients(flag, address, token string, secure *tls.Config) (net.Listener, error) {
	resolved, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", flag, err)
	}
	if token == "" && !resolved.IP.IsLoopback() {
		return nil, fmt.Errorf("%s %s is not a loopback address, and without a token anyone who reaches it would be an admin; "+
			"set RAFTID_TOKEN (`raftid secret` prints one), or listen on 127.0.0.1", flag, address)
	}
	listener, err := net.ListenTCP("tcp", resolved)
	switch {
	case err != nil:
		return nil, fmt.Errorf("%s: %w", flag, err)
	case secure != nil:
		return tls.NewListener(listener, secure), nil
	}
	return listener, nil
}

func (l *listeners) close() {
	for _, listener := range []net.Listener{l.http, l.redis, l.peer} {
		if listener != nil {
			_ = listener.Close() // its server has usually closed it
		}
	}
}
