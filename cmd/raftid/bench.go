package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/raftid/raftid/internal/bench"
)

const (
	maxBenchConnections = 10_000
	maxBenchSequences   = 100_000
	maxBenchWarmup      = time.Second
)

// benchPlan is the flags of bench, and the head of its JSON.
type benchPlan struct {
	Kind        bench.Kind `json:"kind"`
	Via         string     `json:"via"`
	Connections int        `json:"connections"`
	Batch       int        `json:"batch"`
	Sequences   int        `json:"sequences"`
	Skewed      bool       `json:"skewed"`

	duration     time.Duration
	redisServers []string
}

func benchCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "bench",
		Short: "Measure a cluster's rate and latency, and check every ID for repeats",
		Long: `Draw IDs as fast as the cluster gives them, and print the rate and the latency.
It fails if a call fails or an ID comes twice. Connections are spread over the
servers. The load is real, and slows the cluster's other callers.

It needs the admin token. It draws from new sequences named raftid-bench-*, never
from yours, and deletes them afterwards. Like any deleted sequence, each leaves
its definition in the cluster's state, and a gapless one the keys of its records
too. Snowflakes come from the namespace ` + bench.Namespace + `, which stays.`,
		Example: `  raftid bench
  raftid bench --kind cached --batch 1000 --duration 30s
  raftid bench --via redis --redis-server 127.0.0.1:7601`,
	}
	plan := benchPlan{Connections: 50, Batch: 1, Sequences: 1}
	var kinds []string
	for _, kind := range bench.Kinds {
		kinds = append(kinds, string(kind))
	}
	flags := cmd.Flags()
	flags.StringVar((*string)(&plan.Kind), "kind", string(bench.Ordered), "the kind of ID: "+strings.Join(kinds, ", "))
	flags.StringVar(&plan.Via, "via", "http", "the interface: http, redis, or client for the Go client")
	flags.StringSliceVar(&plan.redisServers, "redis-server", nil, "the nodes' Redis `addresses`, comma-separated, for --via redis")
	flags.VarP(number(&plan.Connections), "connections", "c", "how many calls are under way at once")
	flags.Var(number(&plan.Batch), "batch", "how many IDs each call draws")
	flags.Var(number(&plan.Sequences), "sequences", "how many sequences the calls pick from")
	flags.BoolVar(&plan.Skewed, "skewed", false, "give most calls to a few of the sequences")
	flags.DurationVarP(&plan.duration, "duration", "d", 10*time.Second, "how long to measure, after a short warm-up")
	offer(cmd, "kind", kinds...)
	offer(cmd, "via", "http", "redis", "client")
	return clientCommand(cmd, func(s *session, _ []string) error {
		if err := plan.check(cmd); err != nil {
			return usageErrorf(cmd, "%v", err)
		}
		return plan.run(s)
	})
}

func (p benchPlan) check(cmd *cobra.Command) error {
	switch {
	case p.Via != "http" && p.Via != "redis" && p.Via != "client":
		return fmt.Errorf("--via must be http, redis or client, not %q", p.Via)
	case p.Connections < 1 || p.Connections > maxBenchConnections:
		return fmt.Errorf("--connections must be from 1 to %d", maxBenchConnections)
	case p.Sequences < 1 || p.Sequences > maxBenchSequences:
		return fmt.Errorf("--sequences must be from 1 to %d", maxBenchSequences)
	case p.Kind == bench.Snowflake && p.Sequences > 1:
		return errors.New("snowflakes come from one namespace; leave out --sequences")
	case p.duration <= 0:
		return errors.New("--duration must be positive")
	case p.Via == "redis" && len(p.redisServers) == 0:
		return errors.New("--via redis needs --redis-server, the address that a node was given with --redis")
	case p.Via != "redis" && typed(cmd.Flags(), "redis-server"):
		return errors.New("--redis-server needs --via redis")
	}
	if err := (bench.Workload{Kind: p.Kind, Batch: p.Batch}).Check(); err != nil {
		return err
	}
	if p.Via == "redis" && !p.Kind.HasRedis() {
		return fmt.Errorf("the Redis protocol does not serve %s IDs; use --via http", p.Kind)
	}
	return nil
}

func (p benchPlan) run(s *session) (err error) {
	ctx, stop := interruptible(s.ctx)
	defer stop()
	workload := bench.NewWorkload(p.Kind, p.Sequences).InBatches(p.Batch)
	workload.Skewed = p.Skewed
	open, err := p.opener(s, workload)
	if err != nil {
		return err
	}
	// A cluster that is down or refuses the token fails here, with nothing to delete.
	if _, err := s.client.Cluster(ctx); err != nil {
		return err
	}
	defer func() {
		if failure := workload.Delete(context.WithoutCancel(ctx), s.client); failure != nil && err == nil {
			err = fmt.Errorf("delete %s and the sequences like it: %w", workload.Names[0], failure)
		}
	}()
	if err := workload.Create(ctx, s.client); err != nil {
		return err
	}

	progress := newProgress(s.stderr)
	result, err := bench.Run(ctx, bench.Load{
		Open: open, Connections: p.Connections, Warmup: min(p.duration/10, maxBenchWarmup), Duration: p.duration,
		Progress: func(elapsed time.Duration, _, ids int64) {
			progress.update("%s of %s: %d IDs, %.0f a second", elapsed.Truncate(time.Second), p.duration, ids, float64(ids)/elapsed.Seconds())
		},
	})
	progress.clear()
	if err != nil {
		return err
	}
	if err := p.print(s, result); err != nil {
		return err
	}
	if ctx.Err() != nil && result.Err() == nil {
		return errors.New("interrupted; the figures cover the time until then")
	}
	return result.Err()
}

func (p benchPlan) opener(s *session, workload bench.Workload) (bench.Opener, error) {
	var endpoints []bench.Endpoint
	for _, server := range s.config.Servers {
		if server = strings.TrimSpace(server); !strings.Contains(server, "://") {
			server = "http://" + server
		}
		u, err := url.Parse(server)
		if err != nil {
			return nil, err
		}
		endpoint := bench.Endpoint{Token: s.config.Token, Prefix: strings.TrimRight(u.EscapedPath(), "/")}
		port := "80"
		if u.Scheme == "https" {
			endpoint.TLS, port = s.config.TLS, "443"
		}
		endpoint.Address = net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), port))
		endpoints = append(endpoints, endpoint)
	}

	var openers []bench.Opener
	switch p.Via {
	case "client":
		return workload.Client(s.client), nil
	case "redis":
		for _, address := range p.redisServers {
			// A node has TLS on both of its ports or on neither.
			openers = append(openers, workload.Redis(bench.Endpoint{Address: address, Token: s.config.Token, TLS: endpoints[0].TLS}))
		}
	default:
		for _, endpoint := range endpoints {
			openers = append(openers, workload.HTTP(endpoint))
		}
	}
	return bench.Spread(openers...), nil
}

func (p benchPlan) print(s *session, result bench.Result) error {
	millis := func(d time.Duration) string { return fmt.Sprintf("%.3f ms", d.Seconds()*1000) }
	return s.details(struct {
		benchPlan
		bench.Result
	}{p, result}, []field{
		{"load", fmt.Sprintf("%s via %s; connections %d, batch %d, sequences %d%s", p.Kind, p.Via, p.Connections, p.Batch, p.Sequences, when(p.Skewed, ", skewed"))},
		{"drawn", fmt.Sprintf("%d IDs in %d calls and %.1f s", result.IDs, result.Calls, result.Seconds)},
		{"rate", fmt.Sprintf("%.0f IDs a second", result.Rate)},
		{"p50", millis(result.P50)},
		{"p99", millis(result.P99)},
		{"p99.9", millis(result.P999)},
		{"max", millis(result.Max)},
		{"failures", strconv.FormatInt(result.Failures, 10)},
		{"duplicates", strconv.FormatInt(result.Duplicates, 10)},
	})
}
