package main

import (
	"fmt"
	"io"
	"log"
	"math"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
	"golang.org/x/text/number"
)

// line is one figure of the table.
type line struct {
	work, unit string
	// target is the most that is allowed, or for a rate the least. Zero is none.
	target float64
}

const (
	ms        = " ms"
	seconds   = " s"
	megabytes = " MB"
	perSecond = "/s"
	times     = " times"

	scaleTarget = 1.2
	// noneAllowed is a target of zero, which a count of one misses.
	noneAllowed = math.SmallestNonzeroFloat64
)

var (
	post          = line{"Tool call to the post arriving at Slack, median", ms, 0}
	theirPost     = line{"Alertmanager's, in turns with that", ms, 0}
	postRatio     = line{"The one against the other", times, 3}
	postgresRatio = line{"The same on PostgreSQL", times, 2.5}
	click         = line{"Click to the agent's result, 99th percentile, 1,000 waits open", ms, 10}
	clickMedian   = line{"The same, median", ms, 0}
	warmStart     = line{"Start of `mcp` to its first tool result, daemon running", ms, 25}
	coldStart     = line{"The same, daemon not running", ms, 100}
	request       = line{"A request, one at a time, median", ms, 2}
	throughput    = line{"Requests accepted, 64 REST clients", perSecond, 3000}
	statusPage    = line{"A page of `mess_status`, 1,000 open threads, median", ms, 5}
	idleMemory    = line{"Idle daemon", megabytes, 30}
	agentMemory   = line{"`mcp` process", megabytes, 20}
	idleOwn       = line{"Idle daemon, without the pages of mapped files", megabytes, 0}
	agentOwn      = line{"`mcp` process, without them", megabytes, 0}
	crowdOwn      = line{"Daemon with 10,000 waits, without them", megabytes, 0}
	crowdMemory   = line{"Daemon with 1,000 tenants and 10,000 REST waits", megabytes, 300}
	stolen        = line{"Processor time that the machine's host withheld meanwhile", "%", 0}
	lagAlone      = line{"Folder's lag after a lone request, median", ms, 0}
	lagAfterBurst = line{"Folder's lag after two seconds of 64 clients", ms, 0}

	lines = []line{
		post, theirPost, postRatio, postgresRatio, click, clickMedian, warmStart, coldStart, request, throughput, statusPage,
		lateStored, lateAnswered, fewMemory, moreMemory, moreOwn, fewCPU, moreCPU,
		idleMemory, agentMemory, crowdMemory, idleOwn, agentOwn, crowdOwn, lagAlone, lagAfterBurst, stolen,
	}
	scaledLines = []line{post, click, warmStart, coldStart, request, throughput, statusPage}
)

func (l line) format(figure float64) string {
	decimals := 0
	if figure < 10 {
		decimals = 2
	} else if figure < 100 {
		decimals = 1
	}
	return message.NewPrinter(language.English).Sprint(number.Decimal(figure, number.MaxFractionDigits(decimals))) + l.unit
}

// judge marks a figure that misses the target.
func (l line) judge(figure float64) string {
	if l.target > 0 && l.slowdown(l.target, figure) > 1 {
		return "**" + l.format(figure) + "**"
	}
	return l.format(figure)
}

// slowdown is how many times worse a figure is than another.
func (l line) slowdown(base, figure float64) float64 {
	if l.unit == perSecond {
		return base / figure
	}
	return figure / base
}

type cell struct {
	line
	column  string
	threads int
}

type table struct {
	plan
	figures map[cell]float64
}

// recorder fills in one column.
type recorder func(line, float64)

func (t *table) column(name string, threads int) recorder {
	return func(l line, figure float64) {
		log.Printf("    %s: %s", l.work, l.format(figure))
		t.figures[cell{l, name, threads}] = figure
		if l == theirPost {
			ratio := postRatio
			if name == postgres {
				ratio = postgresRatio
			}
			t.figures[cell{ratio, name, threads}] = t.figures[cell{post, name, threads}] / figure
		}
	}
}

// print writes Markdown, and leaves out what was not measured.
func (t *table) print(w io.Writer) {
	fmt.Fprintf(w, "\n%s/%s, %d cores, %s, %d stored threads (none for memory). Slack is simulated. A figure in bold misses its target.\n",
		runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), runtime.Version(), t.few)
	columns := append(slices.Clone(t.stores), alertmanager)
	if t.peer != "" {
		columns = append(columns, peer)
	}
	printRows(w, "Work", columns, slices.Concat(lines, fleetLines, gatewayLines), func(l line) string {
		if l.target == 0 {
			return ""
		}
		return l.format(l.target)
	}, func(l line, column string) string {
		figure, ok := t.figures[cell{l, column, t.few}]
		switch {
		case !ok:
			return ""
		case slices.Contains(t.stores, column):
			return l.judge(figure)
		}
		return l.format(figure)
	})

	ratio := line{unit: times, target: scaleTarget}
	printRows(w, fmt.Sprintf("With %d stored threads", t.many), t.stores, scaledLines, func(line) string {
		return ratio.format(scaleTarget)
	}, func(l line, column string) string {
		few, many := t.figures[cell{l, column, t.few}], t.figures[cell{l, column, t.many}]
		if few == 0 || many == 0 {
			return ""
		}
		return l.format(many) + ", " + ratio.judge(l.slowdown(few, many))
	})
}

func printRows(w io.Writer, title string, columns []string, lines []line, target func(line) string, figure func(line, string) string) {
	head := fmt.Sprintf("\n| %s | Target | %s |\n|%s\n", title, strings.Join(columns, " | "), strings.Repeat("---|", len(columns)+2))
	for _, l := range lines {
		var cells []string
		for _, column := range columns {
			cells = append(cells, figure(l, column))
		}
		if strings.Join(cells, "") != "" {
			fmt.Fprintf(w, "%s| %s | %s | %s |\n", head, l.work, target(l), strings.Join(cells, " | "))
			head = ""
		}
	}
}
