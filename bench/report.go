package main

import (
	"fmt"
	"math"
	"runtime"
	"strconv"
	"strings"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

// markdown returns one table for each scenario.
func (r *results) markdown() string {
	var page strings.Builder
	fmt.Fprintf(&page, "%s/%s, %d cores, %s. Each figure is the median of the runs, and every acknowledged message arrived.\n",
		runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), runtime.Version())
	page.WriteString("Peak memory is one node's, without mongod. For Postfix it adds up many processes that share pages.\n")
	row := func(cells ...string) { page.WriteString("| " + strings.Join(cells, " | ") + " |\n") }
	for _, group := range r.byScenario() {
		against := group[0].scenario.reference()
		fmt.Fprintf(&page, "\n### %s\n\n", group[0].heading())
		row("Subject", "Runs × messages", "Rate /s (range)", "Rate ÷ "+against, "Ack p50 / p99 ms", "Ack p50 ÷ "+against,
			"To relay p50 / p99 ms", "CPU µs a message, server / mongod", "Peak MiB")
		page.WriteString("|---" + strings.Repeat("|--:", 8) + "|\n")
		for _, s := range group {
			pair := func(a, b figure) string { return number(s.median(a)) + " / " + number(s.median(b)) }
			rates := s.sorted(rate)
			row(s.subject.name, fmt.Sprintf("%d × %s", len(s.runs), grouped(s.messages)),
				fmt.Sprintf("%s (%s–%s)", number(s.median(rate)), number(rates[0]), number(rates[len(rates)-1])),
				number(r.ratio(s, rate)), pair(ackP50, ackP99), number(r.ratio(s, ackP50)),
				pair(relayP50, relayP99), pair(serverCPU, storeCPU), number(s.median(memory)))
		}
		for _, s := range group {
			page.WriteString(s.remark(refusals, "requests were refused with 503 and retried"))
			page.WriteString(s.remark(extraMail, "extra mails reached the relay"))
		}
	}
	return page.String()
}

// remark tells of something that should not happen, and that a median could hide.
func (s *series) remark(f figure, what string) string {
	worst := s.sorted(f)[len(s.runs)-1]
	if worst == 0 {
		return ""
	}
	return fmt.Sprintf("\nIn the worst run of %s, %s %s.\n", s.subject.name, grouped(int(worst)), what)
}

// number shows about three figures, or a dash for nothing.
func number(value float64) string {
	switch {
	case value == 0:
		return "–"
	case value < 10:
		return strconv.FormatFloat(value, 'f', 2, 64)
	case value < 100:
		return strconv.FormatFloat(value, 'f', 1, 64)
	default:
		return grouped(int(math.Round(value)))
	}
}

func grouped(n int) string { return message.NewPrinter(language.English).Sprint(n) }
