//go:build packaging

package packaging

import (
	"crypto/sha256"
	"debug/buildinfo"
	"debug/elf"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/raftid/raftid/internal/localcluster"
	"github.com/raftid/raftid/internal/testenv"
)

const (
	module  = "github.com/raftid/raftid"
	version = "v0.0.1-drill"
)

var platforms = flag.String("platforms", runtime.GOOS+"_"+runtime.GOARCH, "the archives to build, with spaces between them")

// The two ways share a test so that the second reuses what the first compiled.
func TestReleaseRunsOutsideTheCheckout(t *testing.T) {
	t.Parallel()
	checkout := freshCheckout(t).with("GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_ALLOW_PROTOCOL=file")
	checkout.run("git", "init")
	checkout.run("git", "add", ".")
	checkout.run("git", "-c", "user.name=drill", "-c", "user.email=drill@example.invalid", "commit", "--message", "Release")
	checkout.run("git", "tag", version)

	t.Run("archives", func(t *testing.T) {
		checkout := checkout
		checkout.T = t
		checkout.run("make", "dist", "PLATFORMS="+*platforms)
		for platform := range strings.FieldsSeq(*platforms) {
			binary := checkArchive(checkout, platform)
			if platform == runtime.GOOS+"_"+runtime.GOARCH {
				checkDevRuns(t, binary)
			}
		}
	})

	t.Run("go install", func(t *testing.T) {
		checkout := checkout
		checkout.T = t
		checkout.run("go", "mod", "download")
		// git takes the checkout for the module's URL, and the usual module cache
		// is the proxy of an empty one, which keeps this version out of it.
		user := shell{T: t, dir: t.TempDir(), env: checkout.env}
		user.with(
			"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url.file://"+checkout.dir+".insteadOf", "GIT_CONFIG_VALUE_0=https://"+module,
			"GONOPROXY="+module, "GOSUMDB=off", "GOPROXY=file://"+checkout.run("go", "env", "GOMODCACHE")+"/cache/download",
			"GOMODCACHE="+t.TempDir(), "GOBIN="+user.dir,
		).run("go", "install", "-modcacherw", "-trimpath", module+"/cmd/raftid@"+version)
		checkDevRuns(t, filepath.Join(user.dir, "raftid"))
	})
}

// checkArchive unpacks a platform's archive and returns the path of its binary.
func checkArchive(checkout shell, platform string) string {
	checkout.Helper()
	name := "raftid_" + version + "_" + platform
	archive := filepath.Join(checkout.dir, "dist", name+".tar.gz")
	content, err := os.ReadFile(archive)
	checkout.check(err)
	line := fmt.Sprintf("%x  %s.tar.gz", sha256.Sum256(content), name)
	if sums := checkout.run("cat", "dist/SHA256SUMS"); !slices.Contains(strings.Split(sums, "\n"), line) {
		checkout.Errorf("SHA256SUMS lacks %q:\n%s", line, sums)
	}

	dir := checkout.TempDir()
	checkout.run("tar", "-xzf", archive, "-C", dir)
	for _, file := range []string{
		"LICENSE", "README.md", "docs/operations.md", "deploy/raftid.service",
		"completions/raftid.bash", "completions/_raftid", "completions/raftid.fish",
	} {
		if info, err := os.Stat(filepath.Join(dir, name, file)); err != nil || info.Size() == 0 {
			checkout.Errorf("%s has no %s", name, file)
		}
	}

	binary := filepath.Join(dir, name, "raftid")
	info, err := buildinfo.ReadFile(binary)
	checkout.check(err)
	system, processor, _ := strings.Cut(platform, "_")
	for _, setting := range []string{"GOOS=" + system, "GOARCH=" + processor} {
		if !strings.Contains(info.String(), setting) {
			checkout.Errorf("%s was not built with %s", name, setting)
		}
	}
	if system == "linux" {
		file, err := elf.Open(binary)
		checkout.check(err)
		defer file.Close()
		if file.Section(".interp") != nil {
			checkout.Errorf("%s is not static", name)
		}
	}
	return binary
}

func checkDevRuns(t *testing.T, binary string) {
	t.Helper()
	user := shell{T: t, dir: t.TempDir()}
	if got := user.run(binary, "version"); !strings.Contains(got, version) {
		t.Errorf("the version is %q, want %s", got, version)
	}
	announcement, stdout, err := os.Pipe()
	user.check(err)
	defer announcement.Close()
	cmd := user.command(binary, "dev", "--free-ports", "--json")
	cmd.Stdout, cmd.Stderr = stdout, t.Output()
	dev, err := localcluster.StartProcess(cmd)
	user.check(err)
	defer dev.Kill()
	user.check(stdout.Close())
	var started struct{ Nodes [3]struct{ URL string } }
	user.check(json.NewDecoder(announcement).Decode(&started))
	for i, node := range started.Nodes {
		if node.URL == "" {
			t.Fatalf("node %d was not announced", i+1)
		}
		if id := user.run(binary, "next", "demo", "--server="+node.URL); id != strconv.Itoa(i+1) {
			t.Errorf("ID number %d is %q", i+1, id)
		}
	}
	user.check(dev.Stop(t.Context()))
}

func TestSystemdAcceptsTheUnit(t *testing.T) {
	t.Parallel()
	analyze := testenv.Need(t, "systemd-analyze")
	s := shell{T: t, dir: t.TempDir()}
	unit, err := os.ReadFile("../../../deploy/raftid.service")
	s.check(err)
	// It wants the program to exist.
	unit = []byte(strings.Replace(string(unit), "/usr/local/bin/raftid", analyze, 1))
	s.check(os.WriteFile(filepath.Join(s.dir, "raftid.service"), unit, 0o644))
	// An unknown setting is only a warning.
	if output, err := s.command(analyze, "verify", "./raftid.service").CombinedOutput(); err != nil || strings.Contains(string(output), "raftid.service") {
		t.Errorf("%v\n%s", err, output)
	}
}
