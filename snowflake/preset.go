package snowflake

import (
	"maps"
	"slices"
	"strings"

	"github.com/raftid/raftid/internal/api"
)

const (
	defaultPreset = "default"

	raftidEpochMillis  = 1767225600000 // 2026-01-01 UTC
	twitterEpochMillis = 1288834974657
)

var presets = map[string]Layout{
	defaultPreset: {EpochMillis: raftidEpochMillis, TickMillis: 1, TimeBits: 41, WorkerBits: 10, SequenceBits: 12},
	// Hutool and MyBatis-Plus use this one too.
	"twitter": {EpochMillis: twitterEpochMillis, TickMillis: 1, TimeBits: 41, DatacenterBits: 5, WorkerBits: 5, SequenceBits: 12},
	// bwmarrin/snowflake uses this one too.
	"leaf": {EpochMillis: twitterEpochMillis, TickMillis: 1, TimeBits: 41, WorkerBits: 10, SequenceBits: 12},
	// Discord's 42nd time bit is the sign bit. It calls the datacenter "worker" and the worker "process".
	"discord":   {EpochMillis: 1420070400000, TickMillis: 1, TimeBits: 41, DatacenterBits: 5, WorkerBits: 5, SequenceBits: 12},
	"sonyflake": {EpochMillis: 1409529600000, TickMillis: 10, TimeBits: 39, WorkerBits: 16, SequenceBits: 8, WorkerLast: true},
	"cosid":     {EpochMillis: 1577203200000, TickMillis: 1, TimeBits: 41, WorkerBits: 10, SequenceBits: 12},
	// 53 bits, which a JavaScript number holds exactly.
	"js53": {EpochMillis: raftidEpochMillis, TickMillis: 1, TimeBits: 41, WorkerBits: 6, SequenceBits: 6},
}

// Default returns the layout of the namespace that always exists.
func Default() Layout { return presets[defaultPreset] }

// Presets returns the names that Preset knows, sorted.
func Presets() []string { return slices.Sorted(maps.Keys(presets)) }

// Preset returns a well-known layout.
func Preset(name string) (Layout, error) {
	layout, found := presets[name]
	if !found {
		return Layout{}, api.Errorf(api.Invalid, "there is no layout %.40q; the presets are %s", name, strings.Join(Presets(), ", "))
	}
	return layout, nil
}
