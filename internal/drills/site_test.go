package drills

import (
	"os"
	"regexp"
	"strings"

	"github.com/raftid/raftid/internal/localcluster"
	"github.com/raftid/raftid/internal/testenv"
)

// page is the shell blocks of a page of the manual, by their heading.
type page struct {
	blocks map[string][]string
	ran    map[string]bool
}

var (
	headingOrBlock = regexp.MustCompile("(?m)^#+ (.*)$|^```sh\n((?s).*?)^```$")
	nodeName       = regexp.MustCompile(`\bn\d\b`)
)

func (d *drill) readPage(name string) *page {
	p := &page{blocks: map[string][]string{}, ran: map[string]bool{}}
	var heading string
	for _, match := range headingOrBlock.FindAllStringSubmatch(string(d.read("../../docs/"+name)), -1) {
		if match[1] != "" {
			heading = match[1]
		} else {
			p.blocks[heading] = append(p.blocks[heading], match[2])
		}
	}
	return p
}

// site is the manual's workstation and three machines. They share a working
// directory, which stands in for copying files between them.
type site struct {
	*drill
	ports       localcluster.Ports
	operations  *page
	workstation *machine
	nodes       []*machine
}

// installSite follows the Install section of docs/operations.md.
func (d *drill) installSite() *site {
	d.Helper()
	testenv.Need(d, "bash")
	testenv.Need(d, "curl")
	ports, err := localcluster.FreePorts()
	d.check(err)
	s := &site{drill: d, ports: ports, operations: d.readPage("operations.md"), workstation: d.newMachine("workstation", 9, ports)}
	for i, name := range []string{"n1", "n2", "n3"} {
		s.nodes = append(s.nodes, d.newMachine(name, i+1, ports))
	}
	d.check(os.Symlink(executable, d.path("raftid")))
	d.check(os.Symlink(executable, s.workstation.root+"/usr/local/bin/raftid"))
	d.check(os.CopyFS(d.path("deploy"), os.DirFS("../../deploy")))

	s.follow(s.operations, "1. Make the secrets", "2. Install the service", "3. Start the nodes", "4. Check", "Look at the cluster")
	d.token = s.secret("RAFTID_TOKEN")
	return s
}

// secret returns a value that was made at installation.
func (s *site) secret(variable string) string {
	_, rest, _ := strings.Cut(string(s.read(s.path("secrets.env"))), variable+"=")
	value, _, _ := strings.Cut(rest, "\n")
	return value
}

// follow runs the blocks under each heading where their first line says to.
func (s *site) follow(p *page, headings ...string) {
	s.Helper()
	for _, heading := range headings {
		if len(p.blocks[heading]) == 0 {
			s.Fatalf("the page has no commands under %q", heading)
		}
		for _, block := range p.blocks[heading] {
			for _, m := range s.machinesOf(block) {
				m.run(block)
			}
		}
		p.ran[heading] = true
	}
}

func (s *site) machinesOf(block string) (machines []*machine) {
	s.Helper()
	place, _, _ := strings.Cut(block, "\n")
	switch {
	case strings.HasPrefix(place, "# On your workstation"):
		return []*machine{s.workstation}
	case strings.HasPrefix(place, "# On each machine"):
		return s.nodes
	}
	for _, name := range nodeName.FindAllString(place, -1) {
		machines = append(machines, s.nodes[name[1]-'1'])
	}
	if len(machines) == 0 {
		s.Fatalf("%q does not say where its block runs", place)
	}
	return machines
}

func (s *site) checkAllRan(p *page) {
	s.Helper()
	for heading := range p.blocks {
		if !p.ran[heading] {
			s.Errorf("no drill runs the commands under %q", heading)
		}
	}
}

func (s *site) urls() (urls []string) {
	for _, m := range s.nodes {
		urls = append(urls, m.url())
	}
	return urls
}
