package drills

import (
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/raftid/raftid/internal/api"
	"github.com/raftid/raftid/internal/certs/certtest"
)

func TestOperationsPageWorksAsWritten(t *testing.T) {
	s := newDrill(t).installSite()
	page := s.operations
	app := s.at(s.nodes[0].url())
	app.create("orders", `{}`)
	app.create("invoices", `{"mode":"gapless"}`)
	app.record("invoices", `{"key":"order-1001"}`)
	s.follow(page, "Back up")

	s.withoutDowntime("orders", s.urls(), func() { s.follow(page, "Upgrade") })

	s.nodes[1].powerOff()
	s.check(os.Truncate(s.nodes[1].root+"/var/lib/raftid/state.db", 0))
	s.follow(page, "Empty a damaged node")
	app.awaitVoters("n1", "n2", "n3")

	s.nodes[2].powerOff()
	s.nodes[2] = s.newMachine("n3", 4, s.ports)
	s.nodes[2].run(page.blocks["2. Install the service"][0])
	s.follow(page, "Replace a dead machine")
	app.awaitVoters("n1", "n2", "n3")
	last := s.at(s.nodes[2].url()).drawAbove(0, "orders", 1000)

	// n1 misses the last commits, and then the two others lose their disks.
	s.nodes[0].stopService()
	others := s.at(s.nodes[1].url())
	others.create("refunds", `{}`)
	lastRefund := others.drawAbove(0, "refunds", 100)
	last = others.drawAbove(last, "orders", 100_000)
	others.record("invoices", `{"key":"order-1002","data":{"total":"19.90"}}`)
	for _, m := range s.nodes[1:] {
		m.powerOff()
		s.check(os.RemoveAll(m.root + "/var/lib/raftid"))
	}
	s.nodes[0].startService()
	s.workstation.run("until raftid cluster status; do sleep 0.1; done")

	s.follow(page, "Lost quorum", "1. Stop the old cluster", "2. Restore one node", "3. Let the others join")
	others.refuses(api.Sealed, "POST /v1/sequences/orders/next", "")
	s.follow(page, "4. Put lost records back", "5. Unseal", "6. Lift the last two holds", "Back up")
	app.awaitVoters("n1", "n2", "n3")
	others.drawAbove(last, "orders", 1)
	others.drawAbove(lastRefund, "refunds", 1)
	must[api.IDs](others, snowflakeRoute, "")
	if id := others.record("invoices", `{"key":"order-1003"}`).ID; id != "3" {
		t.Errorf("the next invoice is number %s, want 3", id)
	}
	s.checkAllRan(page)
}

func TestSecurityPageWorksAsWritten(t *testing.T) {
	s := newDrill(t).installSite()
	page := s.readPage("security.md")
	app := s.at(s.nodes[0].url())
	app.create("orders", `{}`)

	s.follow(page, "Tokens")
	for _, url := range s.urls() {
		billing := s.at(url)
		billing.bearer = strings.TrimSpace(string(s.read(s.path("billing.token"))))
		billing.refuses(api.Unauthorized, "POST /v1/sequences/invoice_lines/next", "")
	}

	s.follow(page, "1. Write a file for each round")
	s.withoutDowntime("orders", s.urls(), func() {
		for _, round := range []string{"1", "2", "3"} {
			for _, m := range s.nodes {
				m.run("export ROUND=" + round)
			}
			s.follow(page, "2. Roll each round out")
		}
	})
	s.checkOldSecretIsRefused()

	certificate := certtest.Write(t, s.path("cert.pem"), s.path("key.pem"))
	s.write("ca.pem", s.read(s.path("cert.pem")))
	s.follow(page, "TLS")
	app.url, app.tls = strings.Replace(app.url, "http:", "https:", 1), trusting(certificate)
	app.awaitVoters("n1", "n2", "n3")
	s.checkAllRan(page)
}

func (s *site) checkOldSecretIsRefused() {
	s.Helper()
	node, err := s.layOut("latecomer", 3).Add()
	s.check(err)
	node.Secret, node.Join = s.secret("RAFTID_SECRET"), []string{s.nodes[0].localize.Replace("192.0.2.1:7801")}
	s.check(node.Start())
	defer node.Kill()
	s.eventually(func() error {
		if !strings.Contains(string(s.read(node.LogFile)), "different cluster secret") {
			return errors.New("the node's log does not name the cause")
		}
		return nil
	})
	s.at(s.nodes[0].url()).awaitVoters("n1", "n2", "n3")
}
