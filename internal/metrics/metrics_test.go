package metrics_test

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/raftid/raftid/internal/node/nodetest"
	"github.com/raftid/raftid/internal/testenv"
)

const (
	alertsFile     = "../../deploy/alerts.yml"
	alertTestsFile = "../../deploy/alerts_test.yml"
	manualFile     = "../../docs/monitoring.md"
)

func call(t *testing.T, method, url, body string) string {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// scrape returns the value of each of raftid's own series.
func scrape(t *testing.T, url string) map[string]float64 {
	t.Helper()
	series := map[string]float64{}
	for _, match := range regexp.MustCompile(`(?m)^(raftid_.*) (\S+)$`).FindAllStringSubmatch(call(t, "GET", url+"/metrics", ""), -1) {
		value, err := strconv.ParseFloat(match[2], 64)
		if err != nil {
			t.Fatal(err)
		}
		series[match[1]] = value
	}
	return series
}

func waitForSeries(t *testing.T, url string, want map[string]float64) {
	t.Helper()
	nodetest.Eventually(t, func() error {
		got := scrape(t, url)
		for name, value := range want {
			if actual, present := got[name]; !present || actual != value {
				return fmt.Errorf("%s is %v (present: %v), want %v", name, actual, present, value)
			}
		}
		return nil
	})
}

func TestMetricsCountWhatEachNodeDid(t *testing.T) {
	t.Parallel()
	cluster := nodetest.Start(t, 3)
	leader, follower := cluster.Leader(), cluster.Follower()
	for _, step := range [][3]string{
		{"PUT", "sequences/seat", `{"max":100}`},
		{"POST", "sequences/seat/next?count=100"},
		{"POST", "sequences/seat/next"},
		{"PUT", "sequences/event", `{"mode":"cached"}`},
		{"POST", "sequences/event/ranges?count=7"},
		{"PUT", "sequences/invoice", `{"mode":"gapless"}`},
		{"POST", "sequences/invoice/records", `[{},{}]`},
		{"PUT", "snowflakes/few", `{"workers":{"min":4,"max":11}}`},
		{"POST", "snowflakes/few/next?count=3"},
	} {
		call(t, step[0], follower.URL+"/v1/"+step[1], step[2])
	}
	waitForSeries(t, follower.URL, map[string]float64{
		`raftid_ids_issued_total{kind="ordered"}`:                     100,
		`raftid_ids_issued_total{kind="cached"}`:                      7,
		`raftid_ids_issued_total{kind="gapless"}`:                     2,
		`raftid_ids_issued_total{kind="snowflake"}`:                   3,
		`raftid_call_duration_seconds_count{call="next",door="http"}`: 2,
		`raftid_refusals_total{code="exhausted",door="http"}`:         1,
		`raftid_sequence_remaining{sequence="seat"}`:                  0,
		`raftid_sequence_capacity{sequence="seat"}`:                   100,
		`raftid_snowflake_leases{snowflake="few"}`:                    1,
		`raftid_snowflake_worker_slots{snowflake="few"}`:              8,
		`raftid_sequences`: 3,
		`raftid_voters`:    3,
		`raftid_ready`:     1,
		`raftid_leader`:    0,
	})
	waitForSeries(t, leader.URL, map[string]float64{`raftid_leader`: 1, `raftid_ids_issued_total{kind="ordered"}`: 0})
	if got := scrape(t, leader.URL); got["raftid_commit_duration_seconds_count"] < 7 || got["raftid_commit_duration_seconds_sum"] <= 0 {
		t.Errorf("the leader shows too few commits: %v", got)
	}

	elections := scrape(t, follower.URL)["raftid_elections_total"]
	leader.Stop()
	cluster.Leader()
	waitForSeries(t, follower.URL, map[string]float64{`raftid_silent_members`: 1, `raftid_ready`: 1})
	if got := scrape(t, follower.URL)["raftid_elections_total"]; got <= elections {
		t.Errorf("elections went from %v to %v", elections, got)
	}
}

func TestCallersCannotMultiplySeries(t *testing.T) {
	t.Parallel()
	url := nodetest.Start(t, 1).Nodes[0].URL
	misbehave := func(from, to int) int {
		for i := from; i < to; i++ {
			call(t, "PUT", fmt.Sprint(url, "/v1/sequences/s", i), "")
			call(t, "PUT", fmt.Sprint(url, "/v1/snowflakes/n", i), "")
			call(t, "GET", fmt.Sprint(url, "/v1/sequences/missing", i), "")
			call(t, fmt.Sprint("METHOD", i), fmt.Sprint(url, "/path", i), "")
		}
		waitForSeries(t, url, map[string]float64{`raftid_time_agreed`: 1})
		return len(scrape(t, url))
	}
	if before, after := misbehave(0, 25), misbehave(25, 50); after != before {
		t.Errorf("the series grew from %d to %d", before, after)
	}
	call(t, "POST", url+"/v1/sequences/s49/advance", `{"above":"9223372036854775800"}`)
	waitForSeries(t, url, map[string]float64{`raftid_sequence_remaining{sequence="s49"}`: 7})
}

// fullScrape returns a scrape in which every metric has a series.
func fullScrape(t *testing.T) string {
	t.Helper()
	url := nodetest.Start(t, 1).Nodes[0].URL
	call(t, "PUT", url+"/v1/sequences/a", "")
	waitForSeries(t, url, map[string]float64{`raftid_time_agreed`: 1})
	return call(t, "GET", url+"/metrics", "")
}

func TestAlertsAndTheManualMatchTheMetrics(t *testing.T) {
	t.Parallel()
	read := func(path string) string {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		return string(text)
	}
	served, alerts, manual := fullScrape(t), read(alertsFile), read(manualFile)
	for _, check := range []struct{ pattern, from, in, complaint string }{
		{`(raftid_\w+)`, alerts + manual, served, "is not a metric"},
		{`# TYPE (raftid_\w+)`, served, manual, "is not in the manual"},
		{`alert: (\w+)`, alerts, manual, "is not in the manual"},
		{`alert: (\w+)`, alerts, read(alertTestsFile), "has no test"},
	} {
		for _, match := range regexp.MustCompile(check.pattern).FindAllStringSubmatch(check.from, -1) {
			if !regexp.MustCompile(`\b` + match[1] + `\b`).MatchString(check.in) {
				t.Error(match[1], check.complaint)
			}
		}
	}
}

func TestPromtoolAcceptsTheMetricsAndTheAlerts(t *testing.T) {
	t.Parallel()
	promtool, served := testenv.Need(t, "promtool"), fullScrape(t)
	for _, arguments := range [][]string{{"check", "metrics"}, {"check", "rules", alertsFile}, {"test", "rules", alertTestsFile}} {
		command := exec.CommandContext(t.Context(), promtool, arguments...)
		command.Stdin = strings.NewReader(served)
		if output, err := command.CombinedOutput(); err != nil {
			t.Errorf("promtool %v: %v\n%s", arguments, err, output)
		}
	}
}
