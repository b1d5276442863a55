package main

import (
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/raftid/raftid/internal/certs/certtest"
	"github.com/raftid/raftid/internal/localcluster"
	"github.com/raftid/raftid/internal/node"
	"github.com/raftid/raftid/internal/node/nodetest"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"raftid": main}) }

// testKey finds a script's *testing.T among its values.
type testKey struct{}

// TestScripts runs the command lines in testdata/script. Beside testscript's
// own commands they have:
//
//	cluster N      starts N nodes, with RAFTID_TOKEN if set, and sets RAFTID_SERVER
//	address VAR... sets each variable to a free loopback address
//	certificate    writes cert.pem and key.pem
//	capture VAR    sets the variable to the last standard output
func TestScripts(t *testing.T) {
	// No script may fall back on the default ports, where someone's cluster may be running.
	nowhere, err := localcluster.FreeAddress()
	if err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{
		Dir: "testdata/script",
		Setup: func(env *testscript.Env) error {
			env.Values[testKey{}] = env.T()
			env.Setenv("RAFTID_SERVER", nowhere)
			env.Setenv("GORACE", os.Getenv("GORACE")+" atexit_sleep_ms=0")
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"cluster": startCluster,
			"address": func(ts *testscript.TestScript, _ bool, variables []string) {
				for _, variable := range variables {
					address, err := localcluster.FreeAddress()
					ts.Check(err)
					ts.Setenv(variable, address)
				}
			},
			"certificate": func(ts *testscript.TestScript, _ bool, _ []string) {
				certtest.Write(ts.Value(testKey{}).(testing.TB), ts.MkAbs("cert.pem"), ts.MkAbs("key.pem"))
			},
			"capture": func(ts *testscript.TestScript, _ bool, args []string) {
				ts.Setenv(args[0], strings.TrimSpace(ts.ReadFile("stdout")))
			},
		},
	})
}

func startCluster(ts *testscript.TestScript, _ bool, args []string) {
	nodes, err := strconv.Atoi(args[0])
	ts.Check(err)
	cluster := nodetest.Start(ts.Value(testKey{}).(testing.TB), nodes, func(config *node.Config) { config.Token = ts.Getenv("RAFTID_TOKEN") })
	ts.Setenv("RAFTID_SERVER", strings.Join(cluster.URLs(), ","))
}
