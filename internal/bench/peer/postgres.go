package peer

import (
	"context"
	"crypto/rand"
	"fmt"
	"math"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/raftid/raftid/internal/bench"
	"github.com/raftid/raftid/internal/localcluster"
)

// The scripts that Postgres.Run takes.
const (
	NextvalScript = `SELECT nextval('ids');`
	// RecordScript updates a counter row and inserts in one statement.
	RecordScript = `\set key random(1, 9000000000000000000)
WITH next AS (UPDATE counter SET n = n + 1 RETURNING n)
INSERT INTO records SELECT n, :key, data FROM next, sample RETURNING id;`
)

// The data is in a view because pgbench reads a colon as the start of a variable.
const schema = `
CREATE SEQUENCE ids;
CREATE TABLE counter (n bigint NOT NULL);
INSERT INTO counter VALUES (0);
CREATE TABLE records (id bigint PRIMARY KEY, key bigint UNIQUE NOT NULL, data text NOT NULL);
CREATE VIEW sample AS SELECT '` + bench.RecordData + `'::text AS data;`

// Postgres is one PostgreSQL server with its default, durable settings.
type Postgres struct {
	process *localcluster.Process
	dir     string
	// environment points the client tools at the server.
	environment []string
}

// postgresTool finds a program where Debian keeps it, or leaves it to PATH.
func postgresTool(name string) string {
	if found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/" + name); len(found) > 0 {
		return found[len(found)-1]
	}
	return name
}

// StartPostgres makes a database in a new directory beside dir, and starts it.
// Under root, which PostgreSQL refuses, the server runs as the user postgres.
func StartPostgres(ctx context.Context, dir string) (_ *Postgres, err error) {
	port, err := localcluster.FreePort()
	if err != nil {
		return nil, err
	}
	password := rand.Text()
	p := &Postgres{environment: append(
		slices.DeleteFunc(os.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "PG") }),
		"PGHOST=127.0.0.1", "PGPORT="+strconv.Itoa(port), "PGUSER=bench", "PGPASSWORD="+password, "PGDATABASE=postgres", "PGSSLMODE=disable")}
	if p.dir, err = os.MkdirTemp(filepath.Dir(dir), "raftid-bench-postgres"); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			p.Stop()
		}
	}()
	data, passwordFile := filepath.Join(p.dir, "data"), filepath.Join(p.dir, "password")
	if err := os.WriteFile(passwordFile, []byte(password), 0o644); err != nil {
		return nil, err
	}
	prefix, err := p.handOver()
	if err != nil {
		return nil, err
	}
	asOwner := func(tool string, args ...string) *exec.Cmd {
		words := slices.Concat(prefix, []string{postgresTool(tool)}, args)
		cmd := exec.Command(words[0], words[1:]...)
		cmd.Dir, cmd.Env = p.dir, p.environment
		return cmd
	}
	if _, err := output(asOwner("initdb", "-D", data, "-U", "bench", "-A", "scram-sha-256", "--pwfile", passwordFile, "--no-sync", "--no-locale")); err != nil {
		return nil, err
	}
	if p.process, err = launch(dir, asOwner("postgres", "-D", data, "-h", "127.0.0.1", "-k", p.dir)); err != nil {
		return nil, err
	}
	// The checkpoint keeps the set-up's writes out of the measurement.
	return p, await(ctx, p.process, func(ctx context.Context) error {
		_, err := output(p.tool(ctx, "psql", "-X", "-v", "ON_ERROR_STOP=1", "-c", schema, "-c", "CHECKPOINT"))
		return err
	})
}

// handOver gives the directory to the server's user, and returns the words
// that run a command as that user.
func (p *Postgres) handOver() ([]string, error) {
	if os.Geteuid() != 0 {
		return nil, nil
	}
	owner, err := user.Lookup("postgres")
	if err != nil {
		return nil, err
	}
	uid, err := strconv.Atoi(owner.Uid)
	if err != nil {
		return nil, err
	}
	// A change of user clears the signal that ties a child to this process.
	return []string{"setpriv", "--reuid", owner.Uid, "--regid", owner.Gid, "--clear-groups", "--pdeathsig", "keep"}, os.Chown(p.dir, uid, -1)
}

func (p *Postgres) tool(ctx context.Context, name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, postgresTool(name), args...)
	cmd.Env = p.environment
	return cmd
}

// Stop ends the server with its children, and removes its files.
func (p *Postgres) Stop() {
	if p.process != nil {
		_ = p.process.Signal(syscall.SIGQUIT) // fails only if it has ended
		<-p.process.Done()
	}
	_ = os.RemoveAll(p.dir)
}

var pgbenchResult = regexp.MustCompile(`(?s)actually processed: (\d+).*tps = ([0-9.]+) \(without`)

// Run has pgbench repeat a script for whole seconds. The time to connect is
// left out. It gives no latencies: pgbench logs 0 for many quick statements.
func (p *Postgres) Run(ctx context.Context, script string, prepared bool, clients int, duration time.Duration) (bench.Result, error) {
	protocol := "simple"
	if prepared {
		protocol = "prepared"
	}
	cmd := p.tool(ctx, "pgbench", "-n", "-M", protocol, "-f", "-", "-c", strconv.Itoa(clients), "-j", strconv.Itoa(min(clients, 2)),
		"-T", fmt.Sprint(math.Ceil(duration.Seconds())))
	cmd.Stdin = strings.NewReader(script)
	// It ends with a failure if any statement fails.
	text, err := output(cmd)
	if err != nil {
		return bench.Result{}, err
	}
	found := pgbenchResult.FindStringSubmatch(text)
	if found == nil {
		return bench.Result{}, fmt.Errorf("pgbench printed no result: %.300q", text)
	}
	var result bench.Result
	if _, err := fmt.Sscan(found[1]+" "+found[2], &result.Calls, &result.Rate); err != nil {
		return bench.Result{}, err
	}
	result.IDs, result.Seconds = result.Calls, float64(result.Calls)/result.Rate
	return result, nil
}
