package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/raftid/raftid/internal/api"
)

const (
	minSecretLength = 32
	minTokenLength  = 8
)

// Config is how a node is run. Its fields are the flags of `raftid serve`.
type Config struct {
	Name, DataDir string
	// HTTP, Peer and Redis are addresses to listen on. Redis may be empty.
	HTTP, Peer, Redis string
	// Advertise is Peer as other nodes dial it, if that differs.
	Advertise string
	// Peers are the founders' peer addresses, and Join those of a running cluster.
	Peers, Join []string

	Secret string
	// AcceptedSecrets are others that peers may use while the secret is changed.
	AcceptedSecrets []string
	Token           string
	AnonymousIssue  bool
	// RedisCreate, if not empty, has the patterns of the keys that Redis clients may create.
	RedisCreate     []string
	TLSCert, TLSKey string

	Version string
	Logger  *slog.Logger
	Seams   Seams
}

// Seams let fault tests reach into a node. The release binary sets none.
type Seams struct {
	// Wall is the wall clock.
	Wall func() time.Time
	// Dial makes every outgoing peer connection, below TLS.
	Dial func(ctx context.Context, address string) (net.Conn, error)
	// Forward wraps the transport of forwarded calls.
	Forward func(http.RoundTripper) http.RoundTripper
	// BeforeWrite runs before each write to disk, and fails it by returning an error. The
	// steps are log, vote, identity, pledge, state, snapshot, receive and install.
	BeforeWrite func(step string) error
	// SnapshotEvery is the number of entries between snapshots.
	SnapshotEvery uint64
}

func (c *Config) check() error {
	switch {
	case c.DataDir == "":
		return errors.New("--data-dir is missing")
	case c.Secret == "":
		return errors.New("the cluster secret is missing; set RAFTID_SECRET to the same value on every node (`raftid secret` prints one)")
	case slices.ContainsFunc(c.secrets(), func(secret string) bool { return len(secret) < minSecretLength }):
		return fmt.Errorf("a cluster secret must have %d characters or more; `raftid secret` prints one", minSecretLength)
	case c.Token != "" && len(c.Token) < minTokenLength:
		return fmt.Errorf("RAFTID_TOKEN must have %d characters or more; `raftid secret` prints one", minTokenLength)
	case slices.Contains(c.secrets(), c.Token):
		return errors.New("RAFTID_TOKEN must differ from the cluster secret, or whoever has the token could pose as a node")
	case (c.TLSCert == "") != (c.TLSKey == ""):
		return errors.New("--tls-cert and --tls-key go together")
	case len(c.Peers) > 0 && len(c.Join) > 0:
		return errors.New("--peers founds a cluster and --join joins one; give only one of them")
	case len(c.Peers) == 1:
		return errors.New("--peers needs two addresses or more; for a cluster of one, run `raftid init` once and leave --peers out")
	}
	if err := api.CheckName("node", c.Name); err != nil {
		return fmt.Errorf("--name: %w", err)
	}
	return c.checkPeerAddresses()
}

func (c *Config) checkPeerAddresses() error {
	if host, _, err := net.SplitHostPort(c.Peer); err == nil && c.Advertise == "" && isWildcard(host) {
		return fmt.Errorf("--peer %s listens on every interface, so add --advertise HOST:PORT, the address at which other nodes reach this one", c.Peer)
	}
	for _, address := range slices.Concat([]string{c.advertised()}, c.Peers, c.Join) {
		host, port, err := net.SplitHostPort(address)
		if number, _ := strconv.ParseUint(port, 10, 16); err != nil || number == 0 || isWildcard(host) {
			return fmt.Errorf("%q is not a peer address that can be dialled; write it as HOST:PORT", address)
		}
	}
	return nil
}

func isWildcard(host string) bool { return host == "" || net.ParseIP(host).IsUnspecified() }

func (c *Config) advertised() string { return cmp.Or(c.Advertise, c.Peer) }

func (c *Config) secrets() []string { return append([]string{c.Secret}, c.AcceptedSecrets...) }
