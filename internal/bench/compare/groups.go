package main

// group is benchmarks that share their servers, and are saved together.
type group struct {
	name, title string
	run         func(*session)
	slow        bool
}

// groups is in the order of a run and of the page.
var groups = []group{
	{name: "http", title: "HTTP beside a bare echo handler", run: measureHTTP},
	{name: "peers", title: "One ID a call, beside every peer", run: measurePeers},
	{name: "redis", title: "redis-benchmark INCR beside Redis", run: measureRedis},
	{name: "redis-keys", title: "redis-benchmark INCR on new, random keys", run: measureRedisKeys},
	{name: "records", title: "Gapless records beside PostgreSQL and Redis", run: measureRecords},
	{name: "client", title: "Minting inside a Go program", run: measureClient},
	{name: "overhead", title: "What tokens and metrics cost", run: measureOverhead},
	{name: "failover", title: "Losing the leader, beside etcd", run: measureFailover},
	{name: "outage", title: "A rolling restart, and no quorum", run: measureOutage},
	{name: "ids-http", title: "Every kind of ID over HTTP", run: tabulateIDs(viaHTTP)},
	{name: "ids-redis", title: "Every kind of ID over the Redis protocol", run: tabulateIDs(viaRedis)},
	{name: "ids-client", title: "Every kind of ID through the Go client", run: tabulateIDs(viaClient)},
	{name: "ids-cli", title: "Every kind of ID from the command line", run: tabulateIDs(viaCLI)},
	{name: "calls", title: "Listings, leases and admin calls", run: measureCalls},
	{name: "admin", title: "Membership and recovery", run: measureAdmin},
	{name: "sequences", title: "Many sequences", run: measureSequences},
	{name: "leases", title: "Many leases renewing", run: measureLeases},
	{name: "delay", title: "Nodes that are far apart", run: measureDelay},
	{name: "stalls", title: "Open and stalled connections", run: measureStalls},
	{name: "idle", title: "An idle cluster", run: measureIdle},
	{name: "large", title: "Millions of records", run: measureLarge, slow: true},
	{name: "soak", title: "Memory and disk over a long run", run: measureSoak, slow: true},
	{name: "burst", title: "A burst after a long pause", run: measureBurst, slow: true},
}
