package sequence

import "time"

// The values of Definition.Reset.
const (
	daily   = "daily"
	monthly = "monthly"
	yearly  = "yearly"
)

// century is the first of the hundred years that {yy} tells apart.
const century = 2000

// Period names the span of days that one counter covers, by its first day,
// written as the number yyyymmdd. It is zero for a sequence that never resets.
type Period int32

// Day is a date, written as the number yyyymmdd.
type Day int32

func newDay(year, month, day int) Day { return Day(year*10000 + month*100 + day) }

func dayOf(t time.Time) Day {
	year, month, day := t.Date()
	return newDay(year, int(month), day)
}

func (d Day) date() (year, month, day int) { return int(d / 10000), int(d / 100 % 100), int(d % 100) }

// midnight returns the start of the day in UTC, where every day has one.
func (d Day) midnight() time.Time {
	year, month, day := d.date()
	return time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC)
}

// periodOf returns the period that holds a day.
func (d Definition) periodOf(day Day) Period {
	switch d.Reset {
	case daily:
		return Period(day)
	case monthly:
		return Period(day/100*100 + 1)
	case yearly:
		return Period(day/10000*10000 + 101)
	}
	return 0
}

// lastDay returns the last day of a period of a sequence that resets.
func (d Definition) lastDay(period Period) Day {
	switch first := Day(period); d.Reset {
	case monthly:
		return dayOf(first.midnight().AddDate(0, 1, -1))
	case yearly:
		return first/10000*10000 + 1231
	default:
		return first
	}
}

func (d Definition) periodLayout() string {
	switch d.Reset {
	case yearly:
		return "2006"
	case monthly:
		return "2006-01"
	}
	return time.DateOnly
}

// PeriodText writes a period as 2027, 2027-01 or 2027-01-02, and period 0 as "".
func (d Definition) PeriodText(period Period) string {
	if period == 0 {
		return ""
	}
	return Day(period).midnight().Format(d.periodLayout())
}

// ParsePeriod undoes PeriodText. It refuses a period that the sequence cannot have.
func (d Definition) ParsePeriod(text string) (Period, error) {
	if d.Reset == "" {
		if text != "" {
			return 0, invalid("the sequence never resets, so it has no period %.40q; leave the period out", text)
		}
		return 0, nil
	}
	first, err := time.Parse(d.periodLayout(), text)
	if err != nil {
		return 0, invalid("the sequence resets %s, so it needs a period such as %s, not %.40q", d.Reset, d.PeriodText(20270101), text)
	}
	f, _ := parseFormat(d.Format) // Define has accepted it
	if from, to := f.years(); first.Year() < from || first.Year() > to {
		return 0, invalid("period %s is outside the years that format %q tells apart, %d to %d", text, d.Format, from, to)
	}
	return Period(dayOf(first)), nil
}
