package report

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
)

// table is a heading and its rows.
type table [][]string

func rowTable(rows []Row) table {
	t := table{{"call", "via", "system", "conns", "batch", "a second", "spread", "p50 ms", "p99 ms", "p99.9 ms"}}
	for _, row := range rows {
		rate, spread := Number(row.Rate), "-"
		if row.Problem != "" {
			rate += " (failed)"
		}
		if len(row.Rates) > 1 && row.Rate > 0 {
			spread = fmt.Sprintf("%.0f%%", 100*(slices.Max(row.Rates)-slices.Min(row.Rates))/row.Rate)
		}
		t = append(t, []string{row.Call, row.Via, row.System, Number(float64(row.Connections)), Number(float64(row.Batch)),
			rate, spread, millis(row.P50), millis(row.P99), millis(row.P999)})
	}
	return t
}

func figureTable(figures []Figure) table {
	t := table{{"figure", "measured", "target", "result"}}
	for _, f := range figures {
		target, result := "-", "-"
		if f.Target != (Target{}) {
			target, result = f.Target.Relation+" "+f.withUnit(f.Target.Bound), "met"
		}
		if f.Missed() {
			result = "MISSED"
		}
		value := f.withUnit(f.Value)
		if f.Problem != "" {
			value += " (void)"
		}
		t = append(t, []string{f.Name, value, target, result})
	}
	return t
}

func (f Figure) withUnit(value float64) string {
	if f.Unit == "x" || f.Unit == "%" || f.Unit == "" {
		return Number(value) + f.Unit
	}
	return Number(value) + " " + f.Unit
}

func millis(d time.Duration) string {
	if d == 0 {
		return "-"
	}
	return Number(d.Seconds() * 1000)
}

// Number writes three significant digits, with commas between thousands.
func Number(value float64) string {
	if value < 0 {
		return "-" + Number(-value)
	}
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(value, 'e', 2, 64), 64)
	text := strconv.FormatFloat(rounded, 'f', -1, 64)
	if rounded == math.Trunc(rounded) {
		for at := len(text) - 3; at > 0; at -= 3 {
			text = text[:at] + "," + text[at:]
		}
	}
	return text
}

func (t table) text() string {
	if len(t) == 1 {
		return ""
	}
	var text strings.Builder
	columns := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, row := range t {
		_, _ = fmt.Fprintln(columns, strings.Join(row, "\t")) // a Builder cannot fail
	}
	_ = columns.Flush()
	return text.String() + "\n"
}

// Text renders a group for the terminal.
func (g Group) Text() string {
	text := rowTable(g.Rows).text() + figureTable(g.Figures).text()
	for _, problem := range g.Problems() {
		text += fmt.Sprintf("FAILED: %q\n", problem)
	}
	return text
}

// Summary renders the targets of all groups for the terminal.
func Summary(groups []Group) string {
	figures := pick(groups, hasTarget)
	return figureTable(figures).text() + score(figures) + "\n"
}

func hasTarget(f Figure) bool { return f.Target != Target{} }

// pick returns the figures that keep accepts, each named with its group.
func pick(groups []Group, keep func(Figure) bool) (figures []Figure) {
	for _, group := range groups {
		for _, figure := range group.Figures {
			if keep(figure) {
				figure.Name = group.Name + ": " + figure.Name
				figures = append(figures, figure)
			}
		}
	}
	return figures
}

func score(targets []Figure) string {
	met := slices.DeleteFunc(slices.Clone(targets), Figure.Missed)
	return fmt.Sprintf("%d of %d targets are met.", len(met), len(targets))
}

func (t table) markdown() string {
	if len(t) == 1 {
		return ""
	}
	var text strings.Builder
	for _, row := range slices.Insert(slices.Clone(t), 1, slices.Repeat([]string{"---"}, len(t[0]))) {
		for _, cell := range row {
			text.WriteString("| " + plain(cell) + " ")
		}
		text.WriteString("|\n")
	}
	return text.String() + "\n"
}

// plain keeps text from being read as Markdown.
var plain = strings.NewReplacer("|", `\|`, "<", `\<`, "*", `\*`, "[", `\[`, "\n", " ").Replace

// valueTable is for figures that have no target.
func valueTable(figures []Figure) table {
	t := figureTable(figures)
	for i := range t {
		t[i] = t[i][:2]
	}
	return t
}

// markdown leaves out the figures that stand higher up on the page.
func (g Group) markdown() string {
	text := fmt.Sprintf("<details><summary><code>%s</code>: %s</summary>\n\n`make bench ARGS='%s'`, %s, commit %s; %s.\n\n",
		g.Name, g.Title, strings.TrimSpace(g.Flags+" "+g.Name), g.Date, g.Commit, g.Machine)
	rest := slices.DeleteFunc(slices.Clone(g.Figures), func(f Figure) bool { return hasTarget(f) || f.PeerWins })
	text += rowTable(g.Rows).markdown() + valueTable(rest).markdown()
	for _, problem := range g.Problems() {
		text += "Failed: " + plain(problem) + "\n\n"
	}
	return text + "</details>\n\n"
}

// Fill replaces what stands between each pair of markers in the manual's page:
// <!-- begin NAME --> and <!-- end NAME -->, for targets, peer-wins and tables.
// Each figure goes in the first of these that it fits. unmeasured names the groups
// that have no results.
func Fill(page string, groups []Group, unmeasured []string) (string, error) {
	figures := pick(groups, hasTarget)
	targets := score(figures)
	if len(unmeasured) > 0 {
		targets += " Not measured: " + strings.Join(unmeasured, ", ") + "."
	}
	wins := valueTable(pick(groups, func(f Figure) bool { return f.PeerWins && !hasTarget(f) })).markdown()
	var tables strings.Builder
	for _, group := range groups {
		tables.WriteString(group.markdown())
	}
	for _, section := range []struct{ name, text string }{
		{"targets", targets + "\n\n" + figureTable(figures).markdown()},
		{"peer-wins", wins},
		{"tables", tables.String()},
	} {
		begin, end := "<!-- begin "+section.name+" -->\n", "<!-- end "+section.name+" -->"
		before, rest, _ := strings.Cut(page, begin)
		_, after, found := strings.Cut(rest, end)
		if !found {
			return "", fmt.Errorf("the page lacks the lines %s and %s", strings.TrimSpace(begin), end)
		}
		page = before + begin + "\n" + section.text + end + after
	}
	return page, nil
}
