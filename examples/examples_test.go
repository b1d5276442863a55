// Package examples holds short programs that call the HTTP API, and this test of them.
package examples

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/raftid/raftid/internal/node"
	"github.com/raftid/raftid/internal/node/nodetest"
	"github.com/raftid/raftid/internal/testenv"
	"github.com/raftid/raftid/snowflake"
)

func TestExamplesDrawExactIDsPastADeadNodeAndShowRefusals(t *testing.T) {
	const token = "the-admin-token-of-a-cluster-under-test"
	for tool, file := range map[string]string{"java": "Ids.java", "python3": "ids.py", "node": "ids.mjs"} {
		t.Run(file, func(t *testing.T) {
			t.Parallel()
			interpreter := testenv.Need(t, tool)
			cluster := nodetest.Start(t, 1, func(config *node.Config) { config.Token = token })
			servers := "http://" + nodetest.FreeAddress(t) + "," + cluster.Nodes[0].URL
			run := func(token string) (string, error) {
				cmd := exec.CommandContext(t.Context(), interpreter, file)
				cmd.Env = append(os.Environ(), "RAFTID_SERVER="+servers, "RAFTID_TOKEN="+token, "no_proxy=*")
				var complaints strings.Builder
				cmd.Stderr = &complaints
				output, err := cmd.Output()
				if err != nil {
					return "", fmt.Errorf("%w: %s", err, &complaints)
				}
				return string(output), nil
			}

			if _, err := run(""); err == nil || !strings.Contains(err.Error(), "unauthorized") {
				t.Errorf("without a token: %v", err)
			}
			output, err := run(token)
			if err != nil {
				t.Fatal(err)
			}
			var ids [3]int64
			if _, err := fmt.Sscanf(output, "order 100001\nsnowflakes %d %d %d\n", &ids[0], &ids[1], &ids[2]); err != nil {
				t.Fatalf("%v in:\n%s", err, output)
			}
			// Rounding to a float would make neighbours equal.
			first, err := snowflake.Default().Decode(ids[0])
			if err != nil || time.Since(first.Time).Abs() > time.Minute || ids[0] >= ids[1] || ids[1] >= ids[2] {
				t.Errorf("%v are not fresh, rising snowflakes: %+v, %v", ids, first, err)
			}
		})
	}
}
