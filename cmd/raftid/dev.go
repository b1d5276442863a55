package main

import (
	"cmp"
	"fmt"
	"math"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/raftid/raftid/internal/dev"
	"github.com/raftid/raftid/internal/localcluster"
)

func devCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "dev",
		Short: "Run a three-node cluster on this machine, to try things out",
		Long: `Run three nodes on 127.0.0.1, each a process of its own, with no token and a
sequence called demo. Ctrl-C stops them; their data stays for the next run.`,
		Args: argsInUse,
	}
	var out output
	config := dev.Config{FirstPorts: dev.DefaultPorts}
	ports, flags := &config.FirstPorts, cmd.Flags()
	flags.SortFlags = false
	// Not --data-dir, whose variable may name a real node's directory.
	flags.StringVar(&config.Dir, "dir", ".raftid", "the `directory` for data and logs")
	flags.Var(number(&ports.HTTP), "http-port", "the first of three HTTP ports")
	flags.Var(number(&ports.Peer), "peer-port", "the first of three peer ports")
	flags.Var(number(&ports.Redis), "redis-port", "the first of three Redis ports, or 0 for none")
	freePorts := flags.Bool("free-ports", false, "take any free ports instead")
	flags.BoolVar(&out.json, "json", false, "print the nodes as one line of JSON once they are ready")

	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		out.stdout, out.stderr = cmd.OutOrStdout(), cmd.ErrOrStderr()
		const highest = math.MaxUint16 - 2
		if min(ports.HTTP, ports.Peer) < 1 || ports.Redis < 0 || max(ports.HTTP, ports.Peer, ports.Redis) > highest {
			return usageErrorf(cmd, "a first port must be from 1 to %d", highest)
		}
		if *freePorts {
			*ports = localcluster.Ports{}
		}
		if config.Binary, err = os.Executable(); err != nil {
			return err
		}
		ctx, stop := interruptible(cmd.Context())
		defer stop()
		cluster, err := dev.Start(ctx, config)
		if err != nil {
			if ctx.Err() != nil {
				return nil
			}
			return err
		}
		if err := welcome(out, cluster.Nodes(), config.Dir); err != nil {
			return cmp.Or(err, cluster.Stop())
		}
		return cluster.Watch(ctx, func(news string) { out.note("%s", news) })
	}
	return cmd
}

func welcome(out output, nodes []dev.Node, dir string) error {
	if out.json {
		return writeJSON(out.stdout, struct {
			Nodes []dev.Node `json:"nodes"`
		}{nodes})
	}
	var text strings.Builder
	fmt.Fprintf(&text, "A raftid cluster is running, with its data in %s\n\n", printable(dir))
	var urls []string
	table := newTable(&text, "NODE", "PID", "HTTP", "REDIS", "LOG")
	for _, node := range nodes {
		table.row(node.Name, strconv.Itoa(node.PID), node.URL, node.Redis, node.Log)
		urls = append(urls, node.URL)
	}
	if err := table.flush(); err != nil {
		return err
	}
	fmt.Fprintf(&text, "\nGet an ID:    curl -X POST %s/v1/sequences/%s/next\n", urls[0], dev.Sequence)
	fmt.Fprintf(&text, "Dashboard:    %s/\n", urls[0])
	fmt.Fprintf(&text, "Lose a node:  kill -9 %d\n", nodes[len(nodes)-1].PID)
	if urls[0] != devServers[0] {
		fmt.Fprintf(&text, "Use the CLI:  export RAFTID_SERVER=%s\n", strings.Join(urls, ","))
	}
	_, err := fmt.Fprintf(out.stdout, "%s\nCtrl-C stops all nodes.\n", &text)
	return err
}
