package drills

import (
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/raftid/raftid/internal/api"
	"github.com/raftid/raftid/internal/localcluster"
)

const (
	leaseRoute     = "POST /v1/snowflakes/default/workers"
	snowflakeRoute = "POST /v1/snowflakes/default/next"
)

// restore starts a cluster of one on a backup.
func (d *drill) restore(file string) (*localcluster.Cluster, *localcluster.Node) {
	d.Helper()
	c := d.layOut("restored", 1)
	node := c.Nodes()[0]
	d.raftid("restore", file, "--data-dir", node.DataDir)
	d.check(c.Start(d.ctx))
	return c, node
}

func TestRestoreRepeatsNothingThatWasIssuedAfterTheBackup(t *testing.T) {
	d := newDrill(t)
	old := d.start("old", 3)
	leader, err := old.Leader(d.ctx)
	d.check(err)
	followers := slices.DeleteFunc(old.Nodes(), func(node *localcluster.Node) bool { return node == leader })
	app := d.at(leader.URL())
	app.create("orders", `{}`)
	app.create("clicks", `{"mode":"cached"}`)
	app.create("invoices", `{"mode":"gapless"}`)
	app.drawAbove(0, "orders", 10)
	app.record("invoices", `{"key":"a","data":1}`)
	earlyLease := must[api.Lease](app, leaseRoute, `{}`)
	d.raftid("backup", "raftid.backup", "--server", followers[0].URL())

	app.create("refunds", `{}`)
	issued := map[string]int64{}
	for _, name := range []string{"orders", "clicks", "refunds"} {
		issued[name] = app.drawAbove(0, name, 5000)
	}
	app.record("invoices", `{"key":"b","data":2}`)
	app.record("invoices", `{"key":"c","data":3}`)
	must[api.Lease](app, leaseRoute, `{}`)
	oldID := d.status(leader.URL()).ID
	old.Kill()

	restored, first := d.restore("raftid.backup")
	server := "--server=" + first.URL()
	app = d.at(first.URL())
	if status := d.status(first.URL()); !status.Sealed || status.ID == oldID || len(status.Nodes) != 1 {
		t.Fatalf("want a sealed cluster of one with a new ID, got %+v", status)
	}
	sealed := func() {
		t.Helper()
		for _, route := range []string{"POST /v1/sequences/orders/next", "POST /v1/sequences/clicks/ranges?count=5", snowflakeRoute, leaseRoute} {
			d.says(app.refuses(api.Sealed, route, ""), "raftid unseal")
		}
		app.refuses(api.Sealed, "POST /v1/sequences/invoices/records", `{"key":"new"}`)
	}
	sealed()
	d.says(d.refused("unseal", server), "floor", "skip")
	d.check(first.Restart(d.ctx))
	sealed()

	// Record 2 comes back. Record 3 is lost for good.
	app.record("invoices", `{"id":"2","key":"b","data":2}`)
	floors := d.write("floors.jsonl", []byte(`{"name":"invoices","mark":"3"}`+"\n"+`{"name":"refunds","mark":"5000"}`+"\n"))
	d.says(d.raftid("unseal", server, "--floors", floors, "--skip", "100000", "--dry-run"), "orders", "clicks", "invoices", "refunds")
	sealed()
	d.says(d.raftid("unseal", server, "--floors", floors, "--skip", "100000"), "orders", "clicks", "invoices", "refunds")

	for name, last := range issued {
		issued[name] = app.drawAbove(last, name, 1)
	}
	for body, want := range map[string]string{`{"key":"a","data":1}`: "1", `{"key":"b","data":2}`: "2", `{"key":"d"}`: "4"} {
		if got := app.record("invoices", body).ID; got != want {
			t.Errorf("%s has number %s, want %s", body, got, want)
		}
	}
	if gaps := must[api.Sequence](app, "GET /v1/sequences/invoices", "").Gaps; !slices.Equal(gaps, []api.Gap{{First: 3, Last: 3}}) {
		t.Errorf("the gaps are %v, want only number 3", gaps)
	}

	const firstUse = "POST /v1/sequences/forgotten/next?start=1"
	d.says(app.refuses(api.Sealed, firstUse, ""), "--allow-create")
	d.raftid("unseal", server, "--allow-create")
	must[api.IDs](app, firstUse, "")

	d.says(app.refuses(api.Sealed, leaseRoute, `{}`), "--holders-stopped")
	app.refuses(api.Sealed, snowflakeRoute, "")
	d.raftid("unseal", server, "--holders-stopped")
	must[api.Lease](app, leaseRoute, `{}`)
	must[api.IDs](app, snowflakeRoute, "")
	app.refuses(api.LeaseLost, fmt.Sprintf("%s/%d/renew", leaseRoute, earlyLease.Worker), fmt.Sprintf(`{"token":%q}`, earlyLease.Token))

	second := d.add(restored, first.PeerAddress())
	d.add(restored, first.PeerAddress())
	app.awaitVoters("n1", "n2", "n3")
	d.check(restored.WaitReady(d.ctx))
	first.Kill()
	d.check(second.WaitReady(d.ctx))
	_, err = restored.Leader(d.ctx)
	d.check(err)
	d.at(second.URL()).drawAbove(issued["orders"], "orders", 1)
}

func TestRestoreKeepsTheScrambleKey(t *testing.T) {
	d := newDrill(t)
	old := d.layOut("old", 1).Nodes()[0]
	d.raftid("init", "--data-dir", old.DataDir)
	d.check(old.Start())
	d.check(old.WaitReady(d.ctx))
	app := d.at(old.URL())
	app.create("tickets", `{"format":"T{seq:3}","scramble":true}`)
	d.raftid("backup", "raftid.backup", "--server", old.URL())
	const draw = "POST /v1/sequences/tickets/next?count=400"
	ids := must[api.IDs](app, draw, "").IDs
	old.Kill()

	_, restored := d.restore("raftid.backup")
	d.raftid("unseal", "--server", restored.URL(), "--skip", "400")
	// With another key, about 160 of these would be repeats.
	ids = append(ids, must[api.IDs](d.at(restored.URL()), draw, "").IDs...)
	if slices.Sort(ids); len(slices.Compact(ids)) != 800 {
		t.Error("an ID was issued twice")
	}
}

func TestLoneSurvivorIsRestoredAndOldMembersAreRefused(t *testing.T) {
	d := newDrill(t)
	old := d.start("old", 3)
	survivor, straggler := old.Nodes()[0], old.Nodes()[1]
	app := d.at(survivor.URL())
	app.create("orders", `{}`)
	app.create("invoices", `{"mode":"gapless"}`)
	app.record("invoices", `{"key":"a"}`)
	last := app.drawAbove(0, "orders", 500)
	oldID := d.status(survivor.URL()).ID
	d.says(d.refused("backup", "raftid.backup", "--offline", "--data-dir", survivor.DataDir), "in use")
	// The leader certainly has every commit. Killed, it may have them only in its log.
	leader, err := old.Leader(d.ctx)
	d.check(err)
	old.Kill()

	d.raftid("backup", "raftid.backup", "--offline", "--data-dir", leader.DataDir)
	restored := d.layOut("restored", 1)
	first := restored.Nodes()[0]
	first.Ports, first.Peers = survivor.Ports, survivor.Peers
	d.raftid("restore", "raftid.backup", "--data-dir", first.DataDir)
	d.check(restored.Start(d.ctx))
	app.refuses(api.Sealed, "POST /v1/sequences/orders/next", "")
	floors := d.write("floors.jsonl", []byte(`{"name":"invoices","mark":"1"}`))
	d.raftid("unseal", "--server", first.URL(), "--floors", floors, "--skip", "1000")
	last = app.drawAbove(last+1000, "orders", 1)
	if record := must[api.Record](app, "GET /v1/sequences/invoices/records/1", ""); record.Key != "a" {
		t.Errorf("record 1 is %+v", record)
	}

	// The straggler has the secret, and finds a node at the address that it knows.
	d.check(straggler.Start())
	d.awaitListening(straggler)
	d.says(d.refused("cluster", "join", straggler.PeerAddress(), "--server", first.URL()), "cluster")
	if status := d.status(straggler.URL()); status.ID != oldID || status.Leader != "" || straggler.Ready(d.ctx) == nil {
		t.Errorf("the old member took up with the restored cluster: %+v", status)
	}
	app.awaitVoters("n1")
	app.drawAbove(last, "orders", 1)
}

func TestRestoreRefusesABadFileOrADirectoryWithData(t *testing.T) {
	d := newDrill(t)
	node := d.start("old", 1).Nodes()[0]
	app := d.at(node.URL())
	app.create("orders", `{}`)
	d.raftid("backup", "raftid.backup", "--server", node.URL())
	good := d.read(d.path("raftid.backup"))
	changed := func(at int) []byte { return slices.Concat(good[:at], []byte{good[at] + 1}, good[at+1:]) }

	for _, bad := range []struct {
		file []byte
		want string
	}{
		{changed(len(good) / 2), "checksum"},
		{good[:len(good)/2], "cut short"},
		{nil, "cut short"},
		{changed(11), "newer raftid"},
		{[]byte("some other file"), "not a raftid backup"},
	} {
		d.says(d.refused("restore", d.write("bad.backup", bad.file), "--data-dir", "target"), bad.want)
		if left, _ := os.ReadDir(d.path("target")); len(left) > 0 {
			t.Fatalf("a refused restore left %v", left)
		}
	}
	d.raftid("restore", "raftid.backup", "--data-dir", "target")

	last := app.drawAbove(0, "orders", 10)
	d.check(node.Stop(d.ctx))
	d.says(d.refused("restore", "raftid.backup", "--data-dir", node.DataDir), node.DataDir, "already holds")
	d.check(node.Restart(d.ctx))
	app.drawAbove(last, "orders", 1)
}

func TestFailedBackupKeepsTheLastGoodOne(t *testing.T) {
	d := newDrill(t)
	node := d.start("cluster", 1).Nodes()[0]
	d.check(os.Mkdir(d.path("backups"), 0o700))
	file := d.path("backups/raftid.backup")
	d.raftid("backup", file, "--server", node.URL())
	good := d.read(file)

	node.Kill()
	d.says(d.refused("backup", file, "--server", node.URL()), node.HTTPAddress())
	d.says(d.refused("backup", file, "--offline", "--data-dir", "mistyped"), "mistyped")
	if !slices.Equal(d.read(file), good) {
		t.Error("the file has changed")
	}
	if left, _ := os.ReadDir(d.path("backups")); len(left) != 1 {
		t.Errorf("the failures left %v", left)
	}
}
