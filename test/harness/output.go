package harness

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// Stdout returns what every run so far has written to standard output.
func (p *Process) Stdout() string { return p.readLog("stdout") }

// Stderr returns what every run so far has written to standard error.
func (p *Process) Stderr() string { return p.readLog("stderr") }

// Output is Stdout followed by Stderr.
func (p *Process) Output() string { return p.Stdout() + p.Stderr() }

// AwaitLog waits until standard error has all the texts. A running server writes its log a little after the fact.
func (p *Process) AwaitLog(texts ...string) {
	p.t.Helper()
	p.Await("the log of "+p.name(), func() error {
		log := p.Stderr()
		for _, text := range texts {
			if !strings.Contains(log, text) {
				return fmt.Errorf("it lacks %q", text)
			}
		}
		return nil
	})
}

func (p *Process) openLog(name string) *os.File {
	file, err := os.OpenFile(filepath.Join(p.logs, name), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	Must(p.t, err)
	return file
}

func (p *Process) readLog(name string) string {
	text, err := os.ReadFile(filepath.Join(p.logs, name))
	Must(p.t, err)
	return string(text)
}

var warning = regexp.MustCompile(`(?m)^.*\b(WARN|ERROR)\b.*\n`)

// excerpt returns as much of some output as is worth showing: its end, after any earlier warnings.
func excerpt(output string) string {
	const shown, warnings = 3 << 10, 30
	if len(output) <= shown {
		return output
	}
	cut := len(output) - shown
	return strings.Join(warning.FindAllString(output[:cut], warnings), "") + "…" + output[cut:]
}
