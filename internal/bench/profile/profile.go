// Package profile lets the benchmarks take a node's CPU profile for exactly
// the length of a run. Only a raftid built with the tag "profile" links it.
package profile

import (
	"bytes"
	"context"
	"net/http"
	"runtime/pprof"
	"time"

	"github.com/raftid/raftid/internal/bench"
)

// AddressVariable names the variable that holds the address to Serve on.
const AddressVariable = "BENCH_PROFILE_ADDRESS"

// Serve answers Start, Stop and Heap until it fails.
func Serve(address string) error {
	var cpu bytes.Buffer
	mux := http.NewServeMux()
	mux.HandleFunc("POST /start", func(w http.ResponseWriter, _ *http.Request) {
		if err := pprof.StartCPUProfile(&cpu); err != nil {
			http.Error(w, err.Error(), http.StatusConflict)
		}
	})
	mux.HandleFunc("POST /stop", func(w http.ResponseWriter, _ *http.Request) {
		pprof.StopCPUProfile()
		_, _ = cpu.WriteTo(w) // the caller sees a broken reply
	})
	mux.HandleFunc("POST /heap", func(w http.ResponseWriter, _ *http.Request) {
		_ = pprof.Lookup("heap").WriteTo(w, 0) // as above
	})
	return (&http.Server{Addr: address, Handler: mux, ReadHeaderTimeout: time.Minute}).ListenAndServe()
}

// Node is the address that a node serves profiles on.
type Node string

// Start starts a CPU profile.
func (n Node) Start(ctx context.Context) error {
	_, err := n.post(ctx, "/start")
	return err
}

// Stop ends the CPU profile and returns it.
func (n Node) Stop(ctx context.Context) ([]byte, error) { return n.post(ctx, "/stop") }

// Heap returns a heap profile.
func (n Node) Heap(ctx context.Context) ([]byte, error) { return n.post(ctx, "/heap") }

func (n Node) post(ctx context.Context, path string) ([]byte, error) {
	conn, err := bench.DialHTTP(ctx, bench.Endpoint{Address: string(n)})
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	return conn.Do(http.MethodPost, path, nil)
}
