package snowflake

import (
	"time"

	"github.com/raftid/raftid/internal/api"
)

const (
	// idBits leaves out the sign bit, so that no ID is negative.
	idBits = 63
	// maxTickMillis lets the shortest lease hold more than one tick.
	maxTickMillis = 1000
)

// Layout says how an ID is made. From the high bits down it holds the ticks
// since the epoch, the datacenter, the worker and the sequence.
type Layout struct {
	EpochMillis    int64 `cbor:"1,keyasint,omitempty"`
	TickMillis     int64 `cbor:"2,keyasint,omitempty"`
	TimeBits       int   `cbor:"3,keyasint,omitempty"`
	DatacenterBits int   `cbor:"4,keyasint,omitempty"`
	WorkerBits     int   `cbor:"5,keyasint,omitempty"`
	SequenceBits   int   `cbor:"6,keyasint,omitempty"`
	// WorkerLast puts the datacenter and the worker below the sequence.
	WorkerLast bool `cbor:"7,keyasint,omitempty"`
	// With FixedDatacenter every ID holds Datacenter. Without it, a leased
	// worker ID spans the datacenter and worker fields.
	FixedDatacenter bool  `cbor:"8,keyasint,omitempty"`
	Datacenter      int64 `cbor:"9,keyasint,omitempty"`
}

// check refuses a layout that cannot make IDs.
func (l Layout) check() error {
	for _, field := range []struct {
		name        string
		bits, least int
	}{
		{"datacenter_bits", l.DatacenterBits, 0},
		{"worker_bits", l.WorkerBits, 1},
		{"sequence_bits", l.SequenceBits, 1},
		{"time_bits", l.TimeBits, 1},
	} {
		if field.bits < field.least || field.bits > idBits {
			return api.Errorf(api.Invalid, "%s must be at least %d, and all the widths together at most %d; it is %d", field.name, field.least, idBits, field.bits)
		}
	}
	switch total := l.TimeBits + l.timeShift(); {
	case total > idBits:
		return api.Errorf(api.Invalid, "the bit widths add up to %d; at most %d fit in an ID that is never negative", total, idBits)
	case l.TickMillis < 1 || l.TickMillis > maxTickMillis:
		return api.Errorf(api.Invalid, "tick must be from 1ms to 1s, not %dms", l.TickMillis)
	case l.EpochMillis < 0 || l.EpochMillis > api.LastMillis:
		return api.Errorf(api.Invalid, "epoch must be from 1970 to now, not %s", timeText(l.EpochMillis))
	case l.FixedDatacenter && l.DatacenterBits == 0:
		return api.Errorf(api.Invalid, "this layout has no datacenter field; leave datacenter out and give each site its own range of workers")
	case l.Datacenter < 0 || l.Datacenter > mask(l.DatacenterBits):
		return api.Errorf(api.Invalid, "datacenter must be from 0 to %d in this layout, not %d", mask(l.DatacenterBits), l.Datacenter)
	}
	return nil
}

// TickAt returns the tick that holds a time. It is negative before the epoch.
func (l Layout) TickAt(unixMillis int64) int64 {
	elapsed := unixMillis - l.EpochMillis
	if elapsed < 0 {
		elapsed -= l.TickMillis - 1
	}
	return elapsed / l.TickMillis
}

// MillisAt returns the Unix time at which a tick starts.
func (l Layout) MillisAt(tick int64) int64 { return l.EpochMillis + tick*l.TickMillis }

// LastTick returns the last tick in which IDs can be minted.
func (l Layout) LastTick() int64 { return min(mask(l.TimeBits), l.TickAt(api.LastMillis)) }

// LastUsable returns the start of the last tick.
func (l Layout) LastUsable() time.Time { return api.Time(l.MillisAt(l.LastTick())) }

// MaxWorker returns the highest worker ID that can be leased.
func (l Layout) MaxWorker() int64 {
	if l.FixedDatacenter {
		return mask(l.WorkerBits)
	}
	return mask(l.machineBits())
}

// Fields returns what the datacenter and worker fields hold in the IDs of a
// leased worker ID.
func (l Layout) Fields(leased int64) (datacenter, worker int64) {
	return l.split(l.machine(leased))
}

// Decode takes an ID apart. It refuses one that the layout cannot have made.
func (l Layout) Decode(id int64) (Decoded, error) {
	tick := id >> l.timeShift()
	if id < 0 || tick > l.LastTick() {
		return Decoded{}, api.Errorf(api.Invalid, "%d is not an ID of this layout, whose IDs run from 0 to %d",
			id, l.LastTick()<<l.timeShift()|mask(l.timeShift()))
	}
	machine, sequence := id>>l.SequenceBits, id
	if l.WorkerLast {
		machine, sequence = id, id>>l.machineBits()
	}
	decoded := Decoded{UnixMillis: l.MillisAt(tick), Sequence: sequence & mask(l.SequenceBits)}
	decoded.Time = api.Time(decoded.UnixMillis)
	decoded.Datacenter, decoded.Worker = l.split(machine & mask(l.machineBits()))
	return decoded, nil
}

// machine returns the datacenter and worker fields of a leased worker ID as one number.
func (l Layout) machine(leased int64) int64 { return l.Datacenter<<l.WorkerBits | leased }

func (l Layout) split(machine int64) (datacenter, worker int64) {
	return machine >> l.WorkerBits, machine & mask(l.WorkerBits)
}

func (l Layout) machineBits() int { return l.DatacenterBits + l.WorkerBits }

func (l Layout) timeShift() int { return l.machineBits() + l.SequenceBits }

func (l Layout) tick() time.Duration { return time.Duration(l.TickMillis) * time.Millisecond }

func mask(bits int) int64 { return 1<<bits - 1 }

func timeText(unixMillis int64) string { return api.Time(unixMillis).Format(time.RFC3339Nano) }
