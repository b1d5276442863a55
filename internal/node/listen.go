package node

import (
	"crypto/tls"
	"fmt"
	"net"

	"github.com/raftid/raftid/httpapi"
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
	port, err := listenForClients("--http", config.HTTP, config.Token)
	if err != nil {
		return err
	}
	l.http = secured(httpapi.Listener(port), secure)
	if config.Redis != "" {
		if port, err = listenForClients("--redis", config.Redis, config.Token); err != nil {
			return err
		}
		l.redis = secured(port, secure)
	}
	if l.peer, err = net.Listen("tcp", config.Peer); err != nil {
		return fmt.Errorf("--peer: %w", err)
	}
	return nil
}

func listenForClients(flag, address, token string) (*net.TCPListener, error) {
	resolved, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", flag, err)
	}
	if token == "" && !resolved.IP.IsLoopback() {
		return nil, fmt.Errorf("%s %s is not a loopback address, and without a token anyone who reaches it would be an admin; "+
			"set RAFTID_TOKEN (`raftid secret` prints one), or listen on 127.0.0.1", flag, address)
	}
	listener, err := net.ListenTCP("tcp", resolved)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", flag, err)
	}
	return listener, nil
}

func secured(listener net.Listener, config *tls.Config) net.Listener {
	if config == nil {
		return listener
	}
	return tls.NewListener(listener, config)
}

func (l *listeners) close() {
	for _, listener := range []net.Listener{l.http, l.redis, l.peer} {
		if listener != nil {
			_ = listener.Close() // its server has usually closed it
		}
	}
}
