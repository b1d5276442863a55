package client_test

import (
	"context"
	"crypto/rand"
	"errors"
	"log"
	"log/slog"
	"os"

	"github.com/raftid/raftid/client"
	"github.com/raftid/raftid/internal/localcluster"
	"github.com/raftid/raftid/internal/node"
)

// startExampleNode runs a cluster of one. Examples have no *testing.T to give to nodetest.
func startExampleNode() (server string, stop func()) {
	dir, dirErr := os.MkdirTemp("", "raftid")
	http, httpErr := localcluster.FreeAddress()
	peer, peerErr := localcluster.FreeAddress()
	exitOn(errors.Join(dirErr, httpErr, peerErr))
	exitOn(node.Init(dir))
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	go func() {
		defer close(done)
		exitOn(node.Run(ctx, node.Config{
			Name: "n1", DataDir: dir, HTTP: http, Peer: peer, Secret: rand.Text() + rand.Text(), Logger: slog.New(slog.DiscardHandler),
		}))
	}()

	probe, err := client.New(client.Config{Servers: []string{http}})
	exitOn(err)
	exitOn(errors.Join(localcluster.Poll(ctx, func() error { return probe.Ready(ctx) }), probe.Close()))
	return "http://" + http, func() {
		cancel()
		<-done
		exitOn(os.RemoveAll(dir))
	}
}

func startExampleClient() (c *client.Client, stop func()) {
	server, stopNode := startExampleNode()
	c, err := client.New(client.Config{Servers: []string{server}})
	exitOn(err)
	return c, func() {
		exitOn(c.Close())
		stopNode()
	}
}

func exitOn(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
