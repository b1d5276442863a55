package peer

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/raftid/raftid/internal/bench"
	"github.com/raftid/raftid/internal/localcluster"
)

// Etcd is a cluster of three, at its defaults.
type Etcd struct{ Members []*Member }

// Member is one etcd process.
type Member struct {
	*localcluster.Process
	// Address is for clients, and PeerAddress is where it listens for the others.
	Address, PeerAddress string
}

// StartEtcd starts a cluster. advertise maps the address that a member listens
// on to the one that the others dial.
func StartEtcd(ctx context.Context, parent string, advertise func(string) (string, error)) (_ *Etcd, err error) {
	dir, err := os.MkdirTemp(parent, "etcd")
	if err != nil {
		return nil, err
	}
	e := new(Etcd)
	defer func() {
		if err != nil {
			e.Kill()
		}
	}()
	var initial []string
	for i := range 3 {
		m := new(Member)
		if m.Address, err = localcluster.FreeAddress(); err != nil {
			return nil, err
		}
		if m.PeerAddress, err = localcluster.FreeAddress(); err != nil {
			return nil, err
		}
		advertised, err := advertise(m.PeerAddress)
		if err != nil {
			return nil, err
		}
		e.Members, initial = append(e.Members, m), append(initial, fmt.Sprintf("e%d=http://%s", i+1, advertised))
	}
	for i, m := range e.Members {
		name, advertised, _ := strings.Cut(initial[i], "=")
		cmd := exec.Command("etcd", "--name", name, "--data-dir", filepath.Join(dir, name),
			"--listen-client-urls", "http://"+m.Address, "--advertise-client-urls", "http://"+m.Address,
			"--listen-peer-urls", "http://"+m.PeerAddress, "--initial-advertise-peer-urls", advertised,
			"--initial-cluster", strings.Join(initial, ","))
		cmd.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "ETCD_") })
		if m.Process, err = launch(dir, cmd); err != nil {
			return nil, err
		}
	}
	for _, m := range e.Members {
		err := await(ctx, m.Process, func(ctx context.Context) error {
			_, err := m.leads(ctx)
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return e, nil
}

// Kill kills every member.
func (e *Etcd) Kill() {
	for _, m := range e.Members {
		if m.Process != nil {
			m.Kill()
		}
	}
}

// Leader returns the member that says it leads.
func (e *Etcd) Leader(ctx context.Context) (*Member, error) {
	for _, m := range e.Members {
		if leads, err := m.leads(ctx); leads || err != nil {
			return m, err
		}
	}
	return nil, errors.New("no etcd member is the leader")
}

// leads fails if the member knows of no leader.
func (m *Member) leads(ctx context.Context) (bool, error) {
	conn, err := bench.DialHTTP(ctx, bench.Endpoint{Address: m.Address})
	if err != nil {
		return false, err
	}
	defer conn.Close()
	reply, err := conn.Do(http.MethodPost, "/v3/maintenance/status", []byte("{}"))
	if err != nil {
		return false, err
	}
	var status struct {
		Header struct {
			Member string `json:"member_id"`
		}
		Leader string
	}
	if err := json.Unmarshal(reply, &status); err != nil {
		return false, err
	}
	if status.Leader == "" {
		return false, errors.New("etcd has no leader")
	}
	return status.Leader == status.Header.Member, nil
}

// Field numbers in etcd's PutRequest, PutResponse and ResponseHeader.
const (
	keyField      = 1
	headerField   = 1
	revisionField = 3
)

// Counter draws IDs in etcd's cheapest way: a Put over gRPC, whose revision is
// the ID. A compare-and-swap loop would be far slower under contention.
func (m *Member) Counter(ctx context.Context, _ int) (bench.Caller, error) {
	conn, err := dialGRPC(ctx, m.Address)
	if err != nil {
		return bench.Caller{}, err
	}
	put := protowire.AppendString(protowire.AppendTag(nil, keyField, protowire.BytesType), "counter")
	return bench.Caller{Close: conn.close, Call: func(t *bench.Tally) error {
		reply, err := conn.call("/etcdserverpb.KV/Put", put)
		if err != nil {
			return err
		}
		header, _ := protowire.ConsumeBytes(field(reply, headerField))
		revision, size := protowire.ConsumeVarint(field(header, revisionField))
		if size < 0 {
			return fmt.Errorf("etcd's reply has no revision: %x", reply)
		}
		t.Add(0, int64(revision))
		return nil
	}}, nil
}

// field returns the message from the value of the given field on, or nil.
func field(message []byte, want protowire.Number) []byte {
	for {
		number, _, size := protowire.ConsumeField(message)
		if size < 0 {
			return nil
		}
		if number == want {
			return message[protowire.SizeTag(number):]
		}
		message = message[size:]
	}
}
