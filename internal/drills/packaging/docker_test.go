//go:build packaging

package packaging

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/raftid/raftid/internal/api"
	"github.com/raftid/raftid/internal/localcluster"
	"github.com/raftid/raftid/internal/testenv"
)

// project is a Compose project with a name and ports of its own.
type project struct {
	shell
	name  string
	ports map[string]localcluster.Ports
}

func newProject(t *testing.T) *project {
	t.Helper()
	testenv.Need(t, "docker")
	testenv.Need(t, "curl")
	p := &project{shell: freshCheckout(t), name: "raftidtest" + strings.ToLower(rand.Text()[:10]), ports: map[string]localcluster.Ports{}}
	p.shell = p.with("COMPOSE_PROJECT_NAME="+p.name, "no_proxy=127.0.0.1")
	for _, node := range []string{"n1", "n2", "n3"} {
		ports, err := localcluster.FreePorts()
		p.check(err)
		p.ports[node] = ports
		prefix := strings.ToUpper(node)
		p.shell = p.with(fmt.Sprintf("%s_HTTP_PORT=%d", prefix, ports.HTTP), fmt.Sprintf("%s_REDIS_PORT=%d", prefix, ports.Redis))
	}
	t.Cleanup(func() {
		if t.Failed() {
			for _, id := range p.containers() {
				log, _ := p.command("docker", "logs", "--tail", "30", id).CombinedOutput()
				t.Logf("container %s:\n%s", id, log)
			}
		}
		p.run("make", "down", "ARGS=--volumes --rmi local")
	})
	return p
}

func (p *project) containers(filters ...string) []string {
	p.Helper()
	args := []string{"ps", "--all", "--quiet", "--filter", "label=com.docker.compose.project=" + p.name}
	return strings.Fields(p.run("docker", append(args, filters...)...))
}

func (p *project) container(node string) string {
	p.Helper()
	ids := p.containers("--filter", "label=com.docker.compose.service="+node)
	if len(ids) != 1 {
		p.Fatalf("%s has the containers %v", node, ids)
	}
	return ids[0]
}

func (p *project) awaitHealthy() {
	p.Helper()
	p.eventually(func() error {
		if healthy := p.containers("--filter", "health=healthy"); len(healthy) != len(p.ports) {
			return fmt.Errorf("only %v are healthy", healthy)
		}
		return nil
	})
}

// up runs `make up`, and then the line that it prints, and returns the ID drawn.
func (p *project) up() int64 {
	p.Helper()
	output := p.run("make", "up")
	var reply api.IDs
	text := p.run("sh", "-c", output[strings.LastIndexByte(output, '\n'):])
	if err := json.Unmarshal([]byte(text), &reply); err != nil || len(reply.IDs) != 1 {
		p.Fatalf("the printed line got %s", text)
	}
	id, err := strconv.ParseInt(reply.IDs[0], 10, 64)
	p.check(err)
	return id
}

func TestContainersComeUpUnaidedAndSurviveAKill(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	last := p.up()
	if last != 1 {
		t.Fatalf("the first ID is %d", last)
	}
	if info, err := os.Stat(filepath.Join(p.dir, ".env")); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("others can read .env: %v, %v", info, err)
	}
	token := p.run("sh", "-c", ". ./.env && echo $RAFTID_TOKEN")
	incr := func(node string) {
		t.Helper()
		client := redis.NewClient(&redis.Options{Addr: fmt.Sprintf("127.0.0.1:%d", p.ports[node].Redis), Password: token})
		defer client.Close()
		var got int64
		p.eventually(func() (err error) {
			got, err = client.Incr(t.Context(), "demo").Result()
			return err
		})
		if got <= last {
			t.Fatalf("%s issued %d after %d", node, got, last)
		}
		last = got
	}

	for node, ports := range p.ports {
		incr(node)
		if text := p.run("curl", "-sS", "-X", "POST", fmt.Sprintf("http://127.0.0.1:%d/v1/sequences/demo/next", ports.HTTP)); !strings.Contains(text, string(api.Unauthorized)) {
			t.Errorf("%s answers a caller without the token: %s", node, text)
		}
		const settings = `{{.Config.User}}{{range .HostConfig.PortBindings}}{{range .}} {{.HostIp}}{{end}}{{end}}`
		if got := p.run("docker", "inspect", "--format", settings, p.container(node)); got != "65532:65532 127.0.0.1 127.0.0.1" {
			t.Errorf("%s has the user and the published addresses %q", node, got)
		}
	}

	var status api.Cluster
	p.check(json.Unmarshal([]byte(p.run("docker", "exec", p.container("n1"), "raftid", "cluster", "status", "--json")), &status))
	p.run("docker", "kill", p.container(status.Leader))
	for node := range p.ports {
		if node != status.Leader {
			incr(node)
		}
	}
	p.run("docker", "start", p.container(status.Leader))
	incr(status.Leader)
	p.awaitHealthy()

	// The new containers may get other addresses.
	p.run("make", "down")
	if id := p.up(); id <= last {
		t.Errorf("the cluster issued %d after %d", id, last)
	}
}
