package sequence

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/raftid/raftid/internal/api"
)

func millis(text string) int64 { return must(time.Parse(time.RFC3339, text)).UnixMilli() }

func resetting(reset, zone string) *Renderer {
	return renderer(fmt.Sprintf(`{"format":"{yyyy}{mm}{dd}-{seq}","reset":%q,"timezone":%q}`, reset, zone))
}

func TestPeriodsEndAtLocalMidnight(t *testing.T) {
	for _, c := range []struct {
		name, reset, zone, now string
		period, next           Period
		ends                   string
	}{
		{"ahead of UTC", daily, "Pacific/Kiritimati", "2027-01-01T10:00:00Z", 20270102, 20270103, "2027-01-03T00:00:00+14:00"},
		{"behind UTC", yearly, "Etc/GMT+12", "2028-01-01T11:00:00Z", 20270101, 20280101, "2028-01-01T00:00:00-12:00"},
		{"leap month", monthly, "Asia/Kathmandu", "2028-02-10T00:00:00Z", 20280201, 20280301, "2028-03-01T00:00:00+05:45"},
		{"last day of a leap year", daily, "Europe/Berlin", "2040-12-31T12:00:00Z", 20401231, 20410101, "2041-01-01T00:00:00+01:00"},
		{"23 hours", daily, "Europe/Berlin", "2024-03-31T00:30:00+01:00", 20240331, 20240401, "2024-04-01T00:00:00+02:00"},
		{"midnight skipped", daily, "America/Havana", "2024-03-09T12:00:00-05:00", 20240309, 20240310, "2024-03-10T01:00:00-04:00"},
		{"midnight skipped, east", daily, "Asia/Beirut", "2024-03-30T12:00:00+02:00", 20240330, 20240331, "2024-03-31T01:00:00+03:00"},
		{"midnight doubled", daily, "America/Havana", "2024-11-02T12:00:00-04:00", 20241102, 20241103, "2024-11-03T00:00:00-04:00"},
		{"last hour doubled", daily, "America/Santiago", "2024-04-06T23:30:00-03:00", 20240406, 20240407, "2024-04-07T00:00:00-04:00"},
		{"day skipped", daily, "Pacific/Apia", "2011-12-29T12:00:00-10:00", 20111229, 20111231, "2011-12-31T00:00:00+14:00"},
	} {
		t.Run(c.name, func(t *testing.T) {
			r, ends := resetting(c.reset, c.zone), millis(c.ends)
			for _, now := range []int64{ends - 1, millis(c.now), ends - 1} {
				if period, end, err := r.PeriodAt(now); period != c.period || end != ends || err != nil {
					t.Errorf("at %s: period %d until %s, %v", api.Time(now), period, api.Time(end), err)
				}
			}
			if next, _, _ := r.PeriodAt(ends); next != c.next {
				t.Errorf("the next period is %d, want %d", next, c.next)
			}
			if back, _, _ := r.PeriodAt(ends - 1); back != c.period {
				t.Errorf("an earlier time gets the remembered period %d", back)
			}
		})
	}
}

func TestTwoDigitYearsRunOutInsteadOfRepeating(t *testing.T) {
	r := renderer(`{"format":"{yy}-{seq}","reset":"yearly","timezone":"UTC"}`)
	end := millis("2100-01-01T00:00:00Z")
	if period, _, err := r.PeriodAt(end - 1); period != 20990101 || err != nil {
		t.Errorf("2099 gives %d, %v", period, err)
	}
	for _, now := range []int64{end, 0} {
		if _, _, err := r.PeriodAt(now); !errors.Is(err, api.Exhausted) {
			t.Errorf("%s gives %v", api.Time(now), err)
		}
	}
	if _, err := r.definition.ParsePeriod("2127"); !errors.Is(err, api.Invalid) {
		t.Errorf("period 2127 gives %v", err)
	}
	if period, until, err := renderer(`{"format":"{yy}-{seq}"}`).PeriodAt(end); period != 0 || until != 0 || err != nil {
		t.Errorf("a counter that never resets cannot repeat, but got %d, %d, %v", period, until, err)
	}
}

func TestDayStaysInsideItsPeriodWhateverTheClockSays(t *testing.T) {
	r := resetting(monthly, "Asia/Shanghai")
	for now, want := range map[string]Day{
		"2028-01-31T15:59:59Z": 20280201,
		"2028-02-10T16:00:00Z": 20280211,
		"2028-02-29T16:00:00Z": 20280229,
		"2031-07-04T00:00:00Z": 20280229,
	} {
		if got := r.DayAt(millis(now), 20280201); got != want {
			t.Errorf("at %s: got %d, want %d", now, got, want)
		}
	}
	now := millis("2028-02-10T23:00:00Z")
	if got := resetting(yearly, "UTC").DayAt(now, 20270101); got != 20271231 {
		t.Errorf("a year that is over gives %d", got)
	}
	if got := renderer(`{"format":"{dd}{seq}"}`).DayAt(now, 0); got != 20280210 {
		t.Errorf("with no reset and no zone: got %d", got)
	}
	if got := renderer(`{"format":"A{seq}"}`).DayAt(now, 0); got != 0 {
		t.Errorf("with no date: got %d", got)
	}
}

func TestPeriodTextIsReadOnlyInItsOwnForm(t *testing.T) {
	texts := map[string]string{"": "", yearly: "2027", monthly: "2027-03", daily: "2027-03-04"}
	for reset, own := range texts {
		d := resetting(reset, "UTC").definition
		if got := d.PeriodText(d.periodOf(20270304)); got != own {
			t.Errorf("reset %q writes %q, want %q", reset, got, own)
		}
		for _, text := range []string{"", "2027", "2027-03", "2027-03-04", "2027-02-30", "2027-3", "0000", "27"} {
			period, err := d.ParsePeriod(text)
			if (err == nil) != (text == own) || err == nil && period != d.periodOf(20270304) {
				t.Errorf("reset %q reads %q as %d, %v", reset, text, period, err)
			}
		}
	}
}
