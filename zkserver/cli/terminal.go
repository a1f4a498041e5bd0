package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"golang.org/x/term"
)

const (
	ctrlC         = 3
	maxCandidates = 200
)

// interact reads commands with line editing, history and completion.
func (s *shell) interact(in *os.File) error {
	fd := int(in.Fd())
	cooked, err := term.GetState(fd)
	if err != nil {
		return err
	}
	defer func() { _ = term.Restore(fd, cooked) }()
	editor := term.NewTerminal(keyboard{in, s.out}, "")
	editor.History = loadHistory(StateDir())
	editor.AutoCompleteCallback = func(line string, pos int, key rune) (string, int, bool) {
		if key != '\t' {
			return "", 0, false
		}
		head, candidates := s.complete(line[:pos])
		if len(candidates) > 1 && head == line[:pos] {
			if more := len(candidates) - maxCandidates; more > 0 {
				candidates = append(candidates[:maxCandidates], fmt.Sprintf("and %d more", more))
			}
			s.printf("%s\n", strings.Join(candidates, "  "))
		}
		return head + line[pos:], len(head), true
	}
	// Through the editor, an event does not garble the line being typed.
	s.mu.Lock()
	s.out, s.err = editor, editor
	s.mu.Unlock()

	s.printf("Connected. Tab completes commands and paths; help lists the commands.\n")
	for !s.quit {
		if width, height, err := term.GetSize(fd); err == nil && width > 0 {
			_ = editor.SetSize(width, height)
		}
		editor.SetPrompt(fmt.Sprintf("[zk: %s %d] ", harmless(s.servers), len(s.history)))
		if _, err := term.MakeRaw(fd); err != nil {
			return err
		}
		line, err := editor.ReadLine()
		// While a command runs, Ctrl-C is a signal again.
		_ = term.Restore(fd, cooked)
		if errors.Is(err, io.EOF) {
			s.printf("\n")
			return nil
		} else if err != nil {
			return err
		}
		if len([]rune(line)) >= editorLineLimit {
			s.note("The line editor holds 4096 characters, so this line was not run. Pass it as arguments or on the standard input.")
			continue
		}
		s.report(s.runLine(line))
	}
	return nil
}

// editorLineLimit is where x/term silently stops taking characters.
const editorLineLimit = 4096

// keyboard makes Ctrl-C clear the line, as in a shell; the editor would take it for the end of input.
type keyboard struct {
	in io.Reader
	io.Writer
}

func (k keyboard) Read(p []byte) (int, error) {
	const endThenErase = "\x05\x15"
	n, err := k.in.Read(p[:max(1, len(p)/len(endThenErase))])
	return copy(p, strings.ReplaceAll(string(p[:n]), string(rune(ctrlC)), endThenErase)), err
}

// complete extends the last word of line as far as its candidates agree.
func (s *shell) complete(line string) (string, []string) {
	start := strings.LastIndexAny(line, blanks) + 1
	var names []string
	end := " "
	if word := line[start:]; strings.TrimSpace(line[:start]) == "" {
		for _, c := range commands() {
			names = append(names, c.name)
		}
	} else if strings.HasPrefix(word, "/") {
		slash := strings.LastIndex(word, "/")
		names, start, end = s.childNames(word[:max(slash, 1)]), start+slash+1, ""
	}
	names = slices.DeleteFunc(names, func(name string) bool { return !strings.HasPrefix(name, line[start:]) })
	if len(names) == 0 {
		return line, nil
	}
	slices.Sort(names)
	if len(names) == 1 {
		if end == "" && line[start:] == names[0] {
			end = "/"
		}
		return line[:start] + names[0] + end, names
	}
	common := []rune(names[0])
	for !strings.HasPrefix(names[len(names)-1], string(common)) {
		common = common[:len(common)-1]
	}
	return line[:start] + string(common), names
}

func (s *shell) childNames(path string) []string {
	if s.session == nil {
		return nil
	}
	conn, err := s.session.connection()
	if err != nil {
		return nil
	}
	names, _, _ := conn.Children(s.session.absolute(path), false)
	return names
}
