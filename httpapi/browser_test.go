package httpapi_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/raftid/raftid/internal/node/nodetest"
	"github.com/raftid/raftid/internal/testenv"
)

// browser drives one tab of headless Chromium through the DevTools protocol on
// a pair of pipes. A driver library would take longer to compile than the tests
// take to run.
type browser struct {
	t                 *testing.T
	commands, replies *os.File
	reader            *bufio.Reader
	lastID            int
	session           string
}

// watchPage runs before the page's scripts, and notes whatever goes wrong in it.
const watchPage = `window.mishaps = [];
	for (const kind of ["error", "unhandledrejection", "securitypolicyviolation"]) {
		addEventListener(kind, (e) => mishaps.push(kind + ": " + (e.message ?? e.reason ?? e.violatedDirective)), true);
	}`

func startBrowser(t *testing.T) *browser {
	t.Helper()
	chromium := testenv.Need(t, "chromium")
	theirCommands, commands, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	replies, theirReplies, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	// Not t.TempDir, which fails the test if one of Chromium's children writes a last file.
	profile, err := os.MkdirTemp("", "raftid-chromium") //nolint:usetesting // See above.
	if err != nil {
		t.Fatal(err)
	}
	// The sandbox cannot start as root. No name resolves, so only the node can be reached.
	process := exec.CommandContext(t.Context(), chromium, "--headless", "--remote-debugging-pipe", "--user-data-dir="+profile,
		"--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage", "--hide-scrollbars", "--disable-background-networking",
		"--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
	process.ExtraFiles = []*os.File{theirCommands, theirReplies}
	process.Cancel, process.WaitDelay = commands.Close, 10*time.Second // Chromium exits when the pipe closes.
	if err := process.Start(); err != nil {
		t.Fatal(err)
	}
	_, _ = theirCommands.Close(), theirReplies.Close()
	t.Cleanup(func() { _, _, _ = process.Wait(), replies.Close(), os.RemoveAll(profile) })

	b := &browser{t: t, commands: commands, replies: replies, reader: bufio.NewReader(replies)}
	target := b.send("Target.createTarget", `{"url":"about:blank"}`).TargetID
	b.session = b.send("Target.attachToTarget", `{"targetId":%q,"flatten":true}`, target).SessionID
	b.send("Page.enable", `{}`)
	b.send("Page.addScriptToEvaluateOnNewDocument", `{"source":%s}`, quote(watchPage))
	b.resize(1280, 900)
	return b
}

func quote(text string) []byte {
	quoted, _ := json.Marshal(text)
	return quoted
}

// outcome has the fields that the tests use from the results of all commands.
type outcome struct {
	TargetID, SessionID string
	Data                []byte
	Result              struct {
		Value       json.RawMessage
		Description string
	}
}

func (b *browser) send(method, parameters string, values ...any) outcome {
	b.t.Helper()
	result, err := b.try(method, fmt.Sprintf(parameters, values...))
	if err != nil {
		b.t.Fatalf("%s: %v", method, err)
	}
	return result
}

func (b *browser) try(method, parameters string) (outcome, error) {
	b.lastID++
	_, err := fmt.Fprintf(b.commands, `{"id":%d,"sessionId":%q,"method":%q,"params":%s}`+"\x00", b.lastID, b.session, method, parameters)
	_ = b.replies.SetReadDeadline(time.Now().Add(time.Minute))
	for err == nil {
		var message struct {
			ID            int
			Result        outcome
			Error, Params json.RawMessage
		}
		var text []byte
		if text, err = b.reader.ReadBytes(0); err == nil {
			err = json.Unmarshal(text[:len(text)-1], &message)
		}
		if message.ID == b.lastID && message.Error != nil {
			return outcome{}, fmt.Errorf("refused: %s", message.Error)
		} else if message.ID == b.lastID {
			return message.Result, err
		}
	}
	return outcome{}, err
}

func (b *browser) resize(width, height int) {
	b.send("Emulation.setDeviceMetricsOverride", `{"width":%d,"height":%d,"deviceScaleFactor":1,"mobile":false}`, width, height)
}

func (b *browser) prefer(scheme string) {
	b.send("Emulation.setEmulatedMedia", `{"features":[{"name":"prefers-color-scheme","value":%q}]}`, scheme)
}

func (b *browser) open(url string) {
	b.t.Helper()
	b.send("Page.navigate", `{"url":%q}`, url)
	b.waitFor(`document.readyState == "complete" && health.textContent != "Connecting"`)
}

// waitFor waits until a JavaScript expression is true.
func (b *browser) waitFor(condition string) {
	b.t.Helper()
	nodetest.Eventually(b.t, func() error {
		expression := "(" + condition + ") ? true : mishaps + '\\n' + document.body.innerText"
		got, err := b.try("Runtime.evaluate", fmt.Sprintf(`{"expression":%s}`, quote(expression)))
		if err == nil && string(got.Result.Value) != "true" {
			err = fmt.Errorf("not so: %s\n%s%.3000s", condition, got.Result.Description, got.Result.Value)
		}
		return err
	})
}

// waitForText waits until an element shows each of the texts.
func (b *browser) waitForText(selector string, texts ...string) {
	b.t.Helper()
	for _, text := range texts {
		b.waitFor(fmt.Sprintf(`(e => e.checkVisibility() && e.innerText.includes(%s))(document.querySelector(%q))`, quote(text), selector))
	}
}

// enter types over what a field holds. A closing newline presses Enter.
func (b *browser) enter(selector, text string) {
	b.t.Helper()
	b.waitFor(fmt.Sprintf(`(e => (e.focus(), e.select(), e == document.activeElement))(document.querySelector(%q))`, selector))
	text, submit := strings.CutSuffix(text, "\n")
	b.send("Input.insertText", `{"text":%s}`, quote(text))
	if submit {
		b.send("Input.dispatchKeyEvent", `{"type":"keyDown","key":"Enter","windowsVirtualKeyCode":13,"text":"\r"}`)
	}
}

func (b *browser) click(selector string) {
	b.t.Helper()
	b.waitFor(fmt.Sprintf(`(e => !e.disabled && e.checkVisibility() && (e.click(), true))(document.querySelector(%q))`, selector))
}

// inspect checks that nothing has gone wrong in the page and that it fits its
// window. With RAFTID_TEST_SCREENSHOTS set to a directory, it leaves a picture there.
func (b *browser) inspect(name string) {
	b.t.Helper()
	if dir := os.Getenv("RAFTID_TEST_SCREENSHOTS"); dir != "" {
		picture := b.send("Page.captureScreenshot", `{"captureBeyondViewport":true}`).Data
		if err := os.WriteFile(filepath.Join(dir, name+".png"), picture, 0o600); err != nil {
			b.t.Fatal(err)
		}
	}
	b.waitFor(`mishaps.length == 0 && document.documentElement.scrollWidth <= innerWidth`)
}
