package cli

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"understudy/zkserver/client"
)

func withoutBOM(in io.Reader) io.Reader {
	return transform.NewReader(in, unicode.BOMOverride(transform.Nop))
}

const blanks = " \t\r\n"

// split cuts a line into words as zkCli does: quotes count only round a whole
// word, so JSON needs none, and there are no escapes.
func split(line string) ([]string, error) {
	var words []string
	for {
		if line = strings.TrimLeft(line, blanks); line == "" {
			return words, nil
		}
		if quote := line[:1]; quote == `"` || quote == "'" {
			word, rest, closed := strings.Cut(line[1:], quote)
			if !closed {
				return nil, fmt.Errorf("the %s quote is not closed", quote)
			}
			if rest != "" && !strings.Contains(blanks, rest[:1]) {
				return nil, errors.New("a quoted word must be followed by a space; quote data that holds one kind of quote with the other")
			}
			words, line = append(words, word), rest
			continue
		}
		end := strings.IndexAny(line+" ", blanks)
		words, line = append(words, line[:end]), line[end:]
	}
}

// arguments are a command's parsed words.
type arguments struct {
	words   []string
	options map[string]string

	path string // the first word as the server knows it, under the chroot
	conn *client.Conn
}

// parseArgs reads zkCli's options: one dash, any length, anywhere among the
// words. spec lists them, with = after those that take a value. If leading is
// set, the first other word ends the options.
func parseArgs(spec string, args []string, leading bool) (arguments, error) {
	a := arguments{options: map[string]string{}}
	known := strings.Fields(spec)
	for i := 0; i < len(args); i++ {
		arg := args[i]
		if arg == "--" {
			a.words = append(a.words, args[i+1:]...)
			break
		}
		if _, err := strconv.ParseFloat(arg, 64); err == nil || len(arg) < 2 || arg[0] != '-' {
			if leading {
				a.words = args[i:]
				break
			}
			a.words = append(a.words, arg)
			continue
		}
		name, value, joined := strings.Cut(strings.TrimLeft(arg, "-"), "=")
		switch {
		case slices.Contains(known, name+"=") && joined:
			a.options[name] = value
		case slices.Contains(known, name+"="):
			if i++; i == len(args) {
				return a, fmt.Errorf("%s needs a value", arg)
			}
			a.options[name] = args[i]
		case slices.Contains(known, name) && !joined:
			a.options[name] = ""
		case name != "" && !joined && !slices.ContainsFunc(strings.Split(name, ""), func(letter string) bool { return !slices.Contains(known, letter) }):
			for letter := range strings.SplitSeq(name, "") {
				a.options[letter] = ""
			}
		default:
			return a, fmt.Errorf("there is no option %s; put -- before data that starts with a dash", arg)
		}
	}
	return a, nil
}

func (a arguments) has(name string) bool {
	_, ok := a.options[name]
	return ok
}

func (a arguments) text(name, def string) string {
	if a.has(name) {
		return a.options[name]
	}
	return def
}

func (a arguments) number(name string, def int64, bits int) (int64, error) {
	if !a.has(name) {
		return def, nil
	}
	n, err := strconv.ParseInt(a.options[name], 10, bits)
	if err != nil {
		return 0, fmt.Errorf("-%s takes a whole number, not %q", name, a.options[name])
	}
	return n, nil
}

func (a arguments) version() (int32, error) {
	v, err := a.number("v", -1, 32)
	return int32(v), err
}

// word returns a word, or "" if there are fewer.
func (a arguments) word(i int) string {
	if i < len(a.words) {
		return a.words[i]
	}
	return ""
}
