package drills

import (
	"encoding/json"
	"log/slog"
	"strings"
	"testing"

	"github.com/raftid/raftid/internal/api"
)

func TestHealthyNodeLogsNoWarningAndNothingForACall(t *testing.T) {
	d := newDrill(t)
	node := d.layOut("cluster", 1).Nodes()[0]
	node.Flags = []string{"--log-json"}
	d.raftid("init", "--data-dir", node.DataDir)
	d.check(node.Start())
	d.check(node.WaitReady(d.ctx))
	app := d.at(node.URL())
	app.create("orders", `{}`)
	const rounds = 50
	for range rounds {
		app.drawAbove(0, "orders", 1)
		must[api.IDs](app, snowflakeRoute, "")
		app.refuses(api.NotFound, "POST /v1/sequences/mistyped/next", "")
	}
	node.Kill()

	log := string(d.read(node.LogFile))
	if lines := strings.Count(log, "\n"); lines == 0 || lines >= rounds/5 {
		t.Errorf("the log has %d lines", lines)
	}
	for line := range strings.Lines(log) {
		var entry struct{ Level slog.Level }
		if err := json.Unmarshal([]byte(line), &entry); err != nil || entry.Level > slog.LevelInfo {
			t.Errorf("%s (%v)", line, err)
		}
	}
}
