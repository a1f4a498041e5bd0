// Package prompt asks an operator yes or no, as Hadoop's tools do.
package prompt

import (
	"bufio"
	"fmt"
	"io"
	"strings"
)

// Confirm asks until it gets an answer. The end of the input is a no.
func Confirm(in io.Reader, out io.Writer, question string) bool {
	lines := bufio.NewScanner(in)
	for {
		fmt.Fprint(out, question, " (Y or N) ")
		if !lines.Scan() {
			fmt.Fprintln(out)
			return false
		}
		switch strings.ToLower(strings.TrimSpace(lines.Text())) {
		case "y", "yes":
			return true
		case "n", "no":
			return false
		}
		fmt.Fprintf(out, "Invalid input: %q\n", lines.Text())
	}
}
