//go:build packaging

package packaging

import (
	"cmp"
	"encoding/json"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"path/filepath"
	"strings"
	"testing"
)

// With no cgo, what type-checks compiles, and checking takes a tenth of the time.
func TestOtherPlatformsTypeCheck(t *testing.T) {
	t.Parallel()
	root := shell{T: t, dir: "../../.."}
	typeCheck(root, "linux", "arm64", "./cmd/raftid")
	typeCheck(root, "darwin", "amd64", "./cmd/raftid")
	typeCheck(root, "darwin", "arm64", "./cmd/raftid")
	typeCheck(root, "windows", "amd64", "./client")
}

// listedPackage is what `go list` says of a package. It imports those that were checked before it.
type listedPackage struct {
	ImportPath, Dir string
	GoFiles         []string
	ImportMap       map[string]string
	checked         map[string]*types.Package
}

func (p listedPackage) Import(path string) (*types.Package, error) {
	if path == "unsafe" {
		return types.Unsafe, nil
	}
	return p.checked[cmp.Or(p.ImportMap[path], path)], nil
}

func typeCheck(root shell, system, processor, target string) {
	root.Helper()
	listing := root.with("CGO_ENABLED=0", "GOOS="+system, "GOARCH="+processor).
		run("go", "list", "-deps", "-json=ImportPath,Dir,GoFiles,ImportMap", target)
	positions, checked := token.NewFileSet(), map[string]*types.Package{}
	for listed := json.NewDecoder(strings.NewReader(listing)); listed.More(); {
		p := listedPackage{checked: checked}
		root.check(listed.Decode(&p))
		var files []*ast.File
		for _, name := range p.GoFiles {
			file, err := parser.ParseFile(positions, filepath.Join(p.Dir, name), nil, parser.SkipObjectResolution)
			root.check(err)
			files = append(files, file)
		}
		config := types.Config{Importer: p, Sizes: types.SizesFor("gc", processor), IgnoreFuncBodies: !strings.HasPrefix(p.ImportPath, module)}
		var err error
		if checked[p.ImportPath], err = config.Check(p.ImportPath, positions, files, nil); err != nil {
			root.Fatalf("%s for %s/%s: %v", target, system, processor, err)
		}
	}
}
