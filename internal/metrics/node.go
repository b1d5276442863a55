package metrics

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/raftid/raftid/internal/api"
	"github.com/raftid/raftid/internal/issuer"
)

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("raftid_"+name, help, labels, nil)
}

var (
	issued      = describe("ids_issued_total", "IDs that this node has handed to callers.", "kind")
	commits     = describe("commit_duration_seconds", "Log entries that this node has committed as leader, and the time they took.")
	elections   = describe("elections_total", "Changes of leader that this node has seen.")
	bufferWaits = describe("buffer_waits_total", "Draws that found their buffer empty and waited for a commit.")
	forwards    = describe("forwards_total", "Calls that this node has sent to a leader.")

	leader      = describe("leader", "1 if this node is the leader.")
	ready       = describe("ready", "1 if this node is a member, caught up and in touch with a leader.")
	sealed      = describe("sealed", "1 if the cluster was restored and issues nothing until it is unsealed.")
	diskTrouble = describe("disk_trouble", "1 if this node cannot write to its disk.")
	term        = describe("term", "The Raft term that this node is in.")
	applied     = describe("applied_index", "The last log entry that this node has applied.")
	voters      = describe("voters", "Members that vote.")
	silent      = describe("silent_members", "Members that do not answer this node.")
	timeAgreed  = describe("time_agreed", "1 if a majority of the nodes' clocks agree.")
	skew        = describe("clock_skew_seconds", "How far this node's clock is ahead of the cluster's time.")

	sequences = describe("sequences", "Sequences that exist.")
	remaining = describe("sequence_remaining", "Numbers left, for the sequences nearest exhaustion.", "sequence")
	capacity  = describe("sequence_capacity", "Numbers in all, for the sequences nearest exhaustion.", "sequence")

	allLeases = describe("leases", "Worker IDs in use, in all namespaces.")
	// The label is not "namespace", which Kubernetes service discovery would overwrite.
	leases     = describe("snowflake_leases", "Worker IDs in use.", "snowflake")
	slots      = describe("snowflake_worker_slots", "Worker IDs that the namespace may lease.", "snowflake")
	lastUsable = describe("snowflake_last_usable_timestamp_seconds", "When the namespace's time field runs out.", "snowflake")
)

// nodeCollector reads the issuer's counters and gauges at each scrape.
type nodeCollector struct {
	source *issuer.Issuer
}

// Describe sends nothing, which tells the registry that the series vary.
func (nodeCollector) Describe(chan<- *prometheus.Desc) {}

func (n nodeCollector) Collect(out chan<- prometheus.Metric) {
	counter := func(desc *prometheus.Desc, value uint64, labels ...string) {
		out <- prometheus.MustNewConstMetric(desc, prometheus.CounterValue, float64(value), labels...)
	}
	gauge := func(desc *prometheus.Desc, value float64, labels ...string) {
		out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...)
	}

	stats := n.source.Stats()
	counter(issued, stats.Ordered, string(api.Ordered))
	counter(issued, stats.Cached, string(api.Cached))
	counter(issued, stats.Gapless, string(api.Gapless))
	counter(issued, stats.Snowflakes, "snowflake")
	counter(elections, stats.Elections)
	counter(bufferWaits, stats.BufferWaits)
	out <- prometheus.MustNewConstSummary(commits, stats.Commits, stats.CommitTime.Seconds(), nil)
	counter(forwards, stats.Forwards)

	gauge(leader, oneIf(stats.Leading))
	gauge(ready, oneIf(n.source.Ready() == nil))
	gauge(sealed, oneIf(stats.Sealed))
	gauge(diskTrouble, oneIf(stats.DiskTrouble))
	gauge(term, float64(stats.Term))
	gauge(applied, float64(stats.Applied))
	gauge(voters, float64(stats.Voters))
	gauge(silent, float64(stats.SilentMembers))
	gauge(timeAgreed, oneIf(stats.TimeAgreed))
	if stats.TimeAgreed {
		gauge(skew, stats.Skew.Seconds())
	}

	gauges := n.source.Gauges()
	gauge(sequences, float64(gauges.Sequences))
	for _, sequence := range gauges.Fullest {
		gauge(remaining, float64(sequence.Remaining), sequence.Name)
		gauge(capacity, float64(sequence.Total), sequence.Name)
	}
	gauge(allLeases, float64(gauges.Leased))
	for _, namespace := range gauges.Namespaces {
		gauge(leases, float64(namespace.Leased), namespace.Name)
		gauge(slots, float64(namespace.Workers.Max-namespace.Workers.Min+1), namespace.Name)
		gauge(lastUsable, float64(namespace.LastUsable.Unix()), namespace.Name)
	}
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
