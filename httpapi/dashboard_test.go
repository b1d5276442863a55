package httpapi_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/raftid/raftid/internal/api"
	"github.com/raftid/raftid/internal/node/nodetest"
)

func TestDashboardIsServedUnderAStrictPolicy(t *testing.T) {
	t.Parallel()
	policy := startNode(t).must("GET /").header.Get("Content-Security-Policy")
	if !strings.Contains(policy, "default-src 'none'") || !strings.Contains(policy, "frame-ancestors 'none'") || strings.Contains(policy, "unsafe") {
		t.Errorf("the policy is %q", policy)
	}
}

// The cases share one browser, which is slow to start.
func TestDashboardInChromium(t *testing.T) {
	t.Parallel()
	b := startBrowser(t)
	run := func(name string, test func(*testing.T, *browser)) {
		t.Run(name, func(t *testing.T) {
			b.t = t
			test(t, b)
		})
	}
	run("FollowsTheCluster", dashboardFollowsTheCluster)
	run("AsksForAToken", dashboardAsksForAToken)
	run("PagesThroughManySequences", dashboardPagesThroughManySequences)
	run("ShowsHostileTextAsText", dashboardShowsHostileTextAsText)
}

func dashboardFollowsTheCluster(t *testing.T, b *browser) {
	cluster := nodetest.Start(t, 3)
	leader, follower := cluster.Leader(), cluster.Follower()
	c := callerOf(t, follower.URL)
	c.must("POST /v1/sequences/order_no/next?start=2193737508566913025")
	c.must("PUT /v1/sequences/seat", `{"max":10}`)
	c.must("POST /v1/sequences/seat/next?count=10")
	c.must("PUT /v1/snowflakes/tweets", `{"layout":"twitter"}`)

	b.open(c.url)
	b.waitForText("#health", "Healthy")
	b.waitForText("#nodes .card.leader", leader.Name)
	b.waitForText("#sequences", "order_no", "2,193,737,508,566,913,0", "exhausted")

	b.enter("#decode-namespace", "tweets")
	b.enter("#decode-id", "1050118621198921728\n")
	b.waitForText("#decoded", "2018-10-10 20:19:24.211 UTC", "27")
	b.enter("#decode-id", "soon\n")
	b.waitForText("#decoded", "must be a whole number")

	c.must("POST /v1/sequences/order_no/next?count=5000")
	b.waitFor(`parseFloat(sequences.rows[0].cells[3].innerText) > 0 && sequences.rows[0].querySelector("polyline") != null`)
	leader.Stop()
	b.waitForText("#nodes", "unreachable")
	b.waitForText("#health", "1 node not ready")

	b.prefer("dark")
	b.waitFor(`getComputedStyle(document.body).backgroundColor == "rgb(14, 19, 24)"`)
	b.inspect("degraded-dark")
	b.prefer("light")
	follower.Stop()
	b.waitForText("#health", "does not answer")
}

func dashboardAsksForAToken(t *testing.T, b *browser) {
	c := startNode(t, withAdminToken).as(adminToken)
	c.must("PUT /v1/sequences/private")
	b.open(c.url)
	b.waitForText("#sign-in", "needs a token")
	b.enter("#token", "wrong\n")
	b.waitForText("#token-problem", "not valid")
	b.inspect("token")
	b.enter("#token", c.newToken(`{"name":"app","scope":"issue"}`)+"\n")
	b.waitForText("#token-problem", "scope read")

	b.enter("#token", c.newToken(`{"name":"viewer","scope":"read"}`)+"\n")
	b.waitForText("#sequences", "private")
	b.open(c.url)
	b.waitForText("#sequences", "private")
	b.waitFor(`localStorage.length == 0 && document.cookie == "" && location.search == ""`)

	c.must("DELETE /v1/tokens/viewer")
	b.waitForText("#token-problem", "revoked")
	b.waitFor(`sessionStorage.length == 0 && !document.body.innerText.includes("private")`)

	b.enter("#token", adminToken+"\n")
	b.click("#sign-out")
	b.waitForText("#sign-in", "needs a token")
}

func dashboardPagesThroughManySequences(t *testing.T, b *browser) {
	c := startNode(t)
	floors := make([]string, api.MaxFloorsPerCall)
	for i := range floors {
		floors[i] = fmt.Sprintf(`{"name":"tenant-%04d","mark":"%d"}`, i, i)
	}
	c.must("POST /v1/import", `{"floors":[`, strings.Join(floors, ","), `]}`)

	b.open(c.url)
	b.waitForText("#sequences", "tenant-0000", "tenant-0024")
	b.click("#sequence-pager button:last-child")
	b.waitForText("#sequences", "tenant-0025", "tenant-0049")
	b.waitFor(`sequences.rows.length == 25`)
	b.inspect("many")
	b.click("#sequence-pager button:first-child")
	b.waitForText("#sequences", "tenant-0000")
	b.enter("#prefix", "tenant-499")
	b.waitFor(`sequences.rows.length == 10 && sequences.innerText.includes("4,999")`)
	// What the page fetches does not grow with the number of sequences.
	b.waitFor(`performance.getEntriesByType("resource").every((r) => r.decodedBodySize < 20000)`)
}

func dashboardShowsHostileTextAsText(t *testing.T, b *browser) {
	const markup = `<img src=x onerror=mishaps.push(1)>`
	c := startNode(t)
	c.must("PUT /v1/sequences/" + strings.Repeat("W", api.MaxNameLength))
	c.must("PUT /v1/sequences/__proto__", `{"mode":"gapless","format":"<b>#?/{seq}</b>"}`)
	c.must("POST /v1/sequences/__proto__/records", `{"key":"`+markup+`","data":{"n":2193737508566913025,"`+markup+`":"a\u202eb"}}`)
	c.must("POST /v1/snowflakes/default/workers", `{"module":"`+markup+`","host":"</td><script>mishaps.push(2)</script>"}`)

	b.open(c.url)
	b.waitForText("#sequences", "__proto__", "<b>#?/{seq}</b>")
	b.waitForText("#workers", markup, "</td><script>")
	b.enter("#decode-id", markup+"\n")
	b.waitForText("#decoded", markup)

	b.enter("#lookup-sequence", "__proto__")
	b.enter("#lookup-value", "<b>#?/1</b>\n")
	b.waitForText("#record", "<b>#?/1</b>", markup, "2193737508566913025", `a\u202eb`)
	b.waitFor(`document.getElementById("lookup-by").value = "key"`)
	b.enter("#lookup-value", "unknown\n")
	b.waitForText("#record", "No record has that key")
	b.enter("#lookup-value", markup+"\n")
	b.waitForText("#record", "<b>#?/1</b>")

	b.waitFor(`content.querySelector("img, script, b") == null`)
	b.inspect("hostile")
	b.resize(390, 800)
	b.inspect("hostile-narrow")
}
