package sequence

import (
	"regexp"
	"sort"
	"sync"
	"time"

	"github.com/raftid/raftid/internal/api"
)

// zoneName matches the names of the IANA database. A host's zoneinfo directory
// answers to more, such as "localtime" and "right/UTC", which would mean
// something else, or nothing, on the next node.
var zoneName = regexp.MustCompile(`^[A-Z][\w+-]{0,30}(/[A-Z][\w+-]{0,30}){0,2}$`)

// zones maps names to their *time.Location, since loading one reads a file.
var zones sync.Map

func loadZone(name string) (*time.Location, error) {
	if name == "" {
		return time.UTC, nil
	}
	if zone, ok := zones.Load(name); ok {
		return zone.(*time.Location), nil
	}
	if name == "Local" {
		return nil, invalid(`timezone "Local" can differ from node to node; name the zone, such as "Europe/Berlin"`)
	}
	if zoneName.MatchString(name) {
		if zone, err := time.LoadLocation(name); err == nil {
			zones.Store(name, zone)
			return zone, nil
		}
	}
	return nil, invalid(`timezone %.60q is unknown; use an IANA name such as "UTC" or "Europe/Berlin"`, name)
}

// span is a stretch of time, in Unix milliseconds, that lies in one period.
type span struct {
	from, until int64
	period      Period
}

// PeriodAt returns the period that holds a time, and the time at which the next
// one begins. Both are 0 for a sequence that never resets.
func (r *Renderer) PeriodAt(unixMillis int64) (period Period, endsAtMillis int64, err error) {
	if r.definition.Reset == "" {
		return 0, 0, nil
	}
	if known := r.recent.Load(); known != nil && known.from <= unixMillis && unixMillis < known.until {
		return known.period, known.until, nil
	}
	now := time.UnixMilli(unixMillis).In(r.zone)
	if from, to := r.format.years(); now.Year() < from || now.Year() > to {
		return 0, 0, api.Errorf(api.Exhausted, "format %q tells only the years %d to %d apart, so its IDs could repeat in %d; create another sequence",
			r.definition.Format, from, to, now.Year())
	}
	period = r.definition.periodOf(dayOf(now))
	endsAtMillis = endOf(r.definition.lastDay(period), now).UnixMilli()
	r.recent.Store(&span{unixMillis, endsAtMillis, period})
	return period, endsAtMillis, nil
}

// endOf returns the first moment after now at which the date in now's zone is
// past day. It searches, because daylight saving skips midnight in some zones
// and doubles it in others, and time.Date promises neither side of the change.
func endOf(day Day, now time.Time) time.Time {
	const secondsPerDay = 24 * 60 * 60
	// No zone is a whole day away from UTC.
	from := max(day.midnight().Unix(), now.Unix())
	seconds := sort.Search(2*secondsPerDay, func(i int) bool {
		return dayOf(time.Unix(from+int64(i), 0).In(now.Location())) > day
	})
	return time.Unix(from+int64(seconds), 0)
}

// DayAt returns the date to write into an ID of the given period: the date at
// that time, or else the period's day that is nearest to it. It is 0 if the
// format has no date part.
func (r *Renderer) DayAt(unixMillis int64, period Period) Day {
	if !r.format.dated() {
		return 0
	}
	day := dayOf(time.UnixMilli(unixMillis).In(r.zone))
	switch actual := r.definition.periodOf(day); {
	case actual < period:
		return Day(period)
	case actual > period:
		return r.definition.lastDay(period)
	}
	return day
}
