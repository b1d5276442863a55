package main

import (
	"cmp"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/raftid/raftid/client"
)

func clusterCommand() *cobra.Command {
	return group("cluster", "Show the nodes, add or remove one, or move the leader",
		clusterStatusCommand(),
		clusterJoinCommand(),
		clusterRemoveCommand(),
		clusterTransferCommand(),
	)
}

func clusterStatusCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "status", Short: "Show the nodes and the leader; this works without a quorum too"}
	return clientCommand(cmd, func(s *session, _ []string) error {
		cluster, err := s.client.Cluster(s.ctx)
		if err != nil {
			return err
		}
		err = s.details(cluster, append([]field{
			{"cluster", cmp.Or(cluster.ID, "none yet")},
			{"leader", cmp.Or(cluster.Leader, "none")},
			{"term", strconv.FormatUint(cluster.Term, 10)},
			{"time", timeText(cluster.Time)},
			{"seen from", cluster.Node},
		}, recoveryFields(cluster.Recovery)...))
		if err != nil || s.json {
			return err
		}
		if _, err := fmt.Fprintln(s.stdout); err != nil {
			return err
		}
		nodes := newTable(s.stdout, "NAME", "ROLE", "PEER ADDRESS", "VERSION", "APPLIED", "LAG", "SKEW", "STATE")
		for _, node := range cluster.Nodes {
			nodes.row(nodeCells(node)...)
		}
		return nodes.flush()
	})
}

func nodeCells(node client.Node) []string {
	role := cmp.Or(when(node.Leader, "leader"), when(node.Voter, "follower"), "non-voter")
	if !node.Reachable {
		return []string{node.Name, role, node.Address, node.Version, "", "", "", "unreachable"}
	}
	return []string{
		node.Name, role, node.Address, node.Version, strconv.FormatUint(node.Applied, 10), strconv.FormatUint(node.Lag, 10),
		strconv.FormatInt(node.SkewMillis, 10) + "ms", cmp.Or(node.Problem, "ready"),
	}
}

// recoveryFields says what a restored cluster holds back, and how to end that.
func recoveryFields(r client.Recovery) []field {
	return []field{
		{"sealed", when(r.Sealed, `yes: nothing is issued until "raftid unseal"`)},
		{"creation on first use", when(r.CreateOff, `off until "raftid unseal --allow-create"`)},
		{"snowflakes", when(!r.WindowsHeldSince.IsZero(),
			"held back for max_ttl from "+timeText(r.WindowsHeldSince)+`, or until "raftid unseal --holders-stopped"`)},
	}
}

func clusterJoinCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "join PEER_ADDR",
		Short: "Add the empty node that waits at a peer address",
		Long: `Add a node. Start it first with "raftid serve", an empty data directory, the
cluster's secret and neither --peers nor --join. It votes once it has caught up.`,
		Example: "  raftid cluster join 10.0.0.4:7801",
	}
	return clientCommand(cmd, func(s *session, args []string) error {
		cluster, err := s.client.Join(s.ctx, args[0])
		if err != nil {
			return err
		}
		return s.result(cluster, "added the node at %s; it votes once it has caught up", args[0])
	})
}

func clusterRemoveCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "remove NAME", Short: "Take a node out of the cluster"}
	return clientCommand(cmd, func(s *session, args []string) error {
		cluster, err := s.client.Remove(s.ctx, args[0])
		if err != nil {
			return err
		}
		return s.result(cluster, "removed node %s", args[0])
	})
}

func clusterTransferCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "transfer [NAME]", Short: "Hand leadership to the named node, or to any other"}
	return clientCommand(cmd, func(s *session, args []string) error {
		cluster, err := s.client.Transfer(s.ctx, optional(args, 0, ""))
		if err != nil {
			return err
		}
		return s.result(cluster, "the leader is now %s", cmp.Or(cluster.Leader, "being elected"))
	})
}
