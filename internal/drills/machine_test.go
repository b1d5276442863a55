package drills

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/raftid/raftid/internal/localcluster"
	"github.com/raftid/raftid/internal/testenv"
)

// machine stands in for one of the manual's machines. A directory is its root,
// 127.0.0.N is its 192.0.2.N, and the test is its systemd, which follows the
// installed unit. All else in a command runs as written.
type machine struct {
	*drill
	name, address string
	root          string
	localize      *strings.Replacer
	service       *localcluster.Process
}

// These need root, and only systemd would notice their effect.
const standIns = "useradd() { :; }; chown() { :; }"

var (
	systemctlLine = regexp.MustCompile(`(?m)^systemctl (.*)$`)
	absolutePath  = regexp.MustCompile(`(?m)(?:^|[\s"'=>])(/\w[^\s"']*)`)
	anyAddress    = regexp.MustCompile(`\d+\.\d+\.\d+\.\d+`)
)

// newMachine makes the machine at 192.0.2.host.
func (d *drill) newMachine(name string, host int, ports localcluster.Ports) *machine {
	d.Helper()
	root, err := os.MkdirTemp(d.dir, name+"-")
	d.check(err)
	m := &machine{drill: d, name: name, address: fmt.Sprintf("127.0.0.%d", host), root: root}
	listener, err := net.Listen("tcp", m.address+":0")
	if err != nil {
		testenv.Missing(d, "the loopback address "+m.address+" is not configured")
	}
	d.check(listener.Close())
	m.localize = strings.NewReplacer(
		"/etc/", root+"/etc/", "/usr/", root+"/usr/", "/var/", root+"/var/", "192.0.2.", "127.0.0.",
		":7701", ":"+strconv.Itoa(ports.HTTP), ":7801", ":"+strconv.Itoa(ports.Peer), ":7601", ":"+strconv.Itoa(ports.Redis))
	for _, dir := range []string{"/etc/systemd/system", "/usr/local/bin", "/var/lib"} {
		d.check(os.MkdirAll(root+dir, 0o700))
	}
	d.check(os.WriteFile(root+"/exports", fmt.Appendf(nil, "export NAME=%s ADDRESS=%s\n", name, m.address), 0o600))
	d.Cleanup(m.powerOff)
	return m
}

func (m *machine) url() string { return m.localize.Replace("http://" + m.address + ":7701") }

func (m *machine) powerOff() {
	if m.service != nil {
		m.service.Kill()
	}
}

// run runs a block of the manual. Exported variables last from block to block.
func (m *machine) run(block string) {
	m.Helper()
	actions := systemctlLine.FindAllStringSubmatch(block, -1)
	for i, script := range systemctlLine.Split(block, -1) {
		m.shell(m.localize.Replace(script))
		if i < len(actions) {
			m.systemctl(actions[i][1])
		}
	}
}

func (m *machine) shell(script string) {
	m.Helper()
	// An edit of the manual must not reach the real machine, or any other.
	for _, path := range absolutePath.FindAllStringSubmatch(script, -1) {
		if !strings.HasPrefix(path[1], m.root) {
			m.Fatalf("the stand-in machine has no %s", path[1])
		}
	}
	for _, address := range anyAddress.FindAllString(script, -1) {
		if !strings.HasPrefix(address, "127.0.0.") {
			m.Fatalf("no stand-in machine has the address %s", address)
		}
	}
	cmd := m.command("bash", "-euo", "pipefail", "-c", standIns+"\n. \"$0/exports\"\n"+script+"\nexport -p > \"$0/exports\"", m.root)
	cmd.Env = []string{"PATH=" + m.root + "/usr/local/bin:" + os.Getenv("PATH")}
	if output, err := cmd.CombinedOutput(); err != nil {
		m.Fatalf("on %s: %v\n%s\n%s", m.name, err, script, output)
	}
}

func (m *machine) systemctl(action string) {
	m.Helper()
	switch action {
	case "daemon-reload":
	case "enable --now raftid", "start raftid":
		m.startService()
	case "stop raftid":
		m.stopService()
	case "restart raftid":
		m.stopService()
		m.startService()
	default:
		m.Fatalf("the stand-in systemd cannot %s", action)
	}
}

func (m *machine) stopService() {
	m.Helper()
	if m.service != nil && m.service.Running() {
		m.check(m.service.Stop(m.ctx))
	}
}

func (m *machine) startService() {
	m.Helper()
	if m.service != nil && m.service.Running() {
		return
	}
	var args, env []string
	for line := range strings.Lines(m.localize.Replace(string(m.read(m.root + "/etc/systemd/system/raftid.service")))) {
		switch key, value, _ := strings.Cut(strings.TrimSpace(line), "="); key {
		case "EnvironmentFile":
			env = append(env, strings.Fields(string(m.read(value)))...)
		case "ExecStart":
			args = strings.Fields(value)
		case "StateDirectory":
			m.check(os.MkdirAll(filepath.Join(m.root, "var/lib", value), 0o700))
		}
	}
	log, err := os.OpenFile(m.root+"/journal.log", os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	m.check(err)
	defer log.Close()
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Env, cmd.Stdout, cmd.Stderr = env, log, log
	m.service, err = localcluster.StartProcess(cmd)
	m.check(err)
}
