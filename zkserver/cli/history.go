package cli

import (
	"os"
	"path/filepath"
	"strings"
)

const historyLines = 1000

// StateDir is where a user's own zkserver files go, or "" for a user with no home.
func StateDir() string {
	state := os.Getenv("XDG_STATE_HOME")
	if state == "" {
		home, err := os.UserHomeDir()
		if err != nil {
			return ""
		}
		state = filepath.Join(home, ".local", "state")
	}
	return filepath.Join(state, "understudy")
}

// history is the editor's history, kept in a file of one command a line. It is
// a convenience, so a file that cannot be used is passed over.
type history struct {
	path  string
	lines []string
}

func loadHistory(dir string) *history {
	h := &history{}
	if dir == "" || os.MkdirAll(dir, 0o700) != nil {
		return h
	}
	h.path = filepath.Join(dir, "zkserver_history")
	text, _ := os.ReadFile(h.path)
	h.lines = strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' })
	if len(h.lines) > 2*historyLines {
		h.lines = h.lines[len(h.lines)-historyLines:]
		_ = os.WriteFile(h.path, []byte(strings.Join(h.lines, "\n")+"\n"), 0o600)
	}
	return h
}

func (h *history) Add(line string) {
	if strings.TrimSpace(line) == "" || len(h.lines) > 0 && h.At(0) == line {
		return
	}
	h.lines = append(h.lines, line)
	if isSecret(line) {
		return
	}
	if f, err := os.OpenFile(h.path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600); err == nil {
		_, _ = f.WriteString(line + "\n")
		_ = f.Close()
	}
}

func (h *history) Len() int { return len(h.lines) }

func (h *history) At(age int) string { return h.lines[len(h.lines)-1-age] }
