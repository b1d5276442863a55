//go:build chaos

package main

import (
	"log"
	"os"

	"github.com/raftid/raftid/internal/chaos/hooks"
	"github.com/raftid/raftid/internal/node"
)

func init() {
	path := os.Getenv(hooks.BoardVariable)
	if path == "" {
		return
	}
	board, err := hooks.Open(path)
	if err != nil {
		log.Fatal(err)
	}
	seams = node.Seams{
		Wall:          board.Wall,
		Dial:          board.Dial,
		Forward:       board.Forward,
		BeforeWrite:   board.BeforeWrite,
		SnapshotEvery: board.SnapshotEvery.Load(),
	}
}
