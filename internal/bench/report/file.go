package report

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
)

const fileVersion = 1

type file struct {
	Version int     `json:"version"`
	Groups  []Group `json:"groups"`
}

// Save writes groups to a JSON file.
func Save(path string, groups ...Group) error {
	text, err := json.MarshalIndent(file{Version: fileVersion, Groups: groups}, "", " ")
	if err != nil {
		return err
	}
	return os.WriteFile(path, append(text, '\n'), 0o644)
}

// Load merges files that Save wrote. A group replaces the whole of an earlier
// one with its name, so no ratio ever mixes two runs.
func Load(paths ...string) ([]Group, error) {
	var groups []Group
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		var saved file
		if err := json.Unmarshal(text, &saved); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		if saved.Version != fileVersion {
			return nil, fmt.Errorf("%s has version %d, and this program reads version %d", path, saved.Version, fileVersion)
		}
		for _, group := range saved.Groups {
			groups = append(slices.DeleteFunc(groups, func(g Group) bool { return g.Name == group.Name }), group)
		}
	}
	return groups, nil
}
