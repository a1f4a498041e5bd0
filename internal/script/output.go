package script

import "go.uber.org/zap"

// What is logged of one command's output.
const (
	MaxOutputLines     = 200
	MaxOutputLineBytes = 2000
)

// Output logs a command's output line by line, up to a limit.
type Output struct {
	Log *zap.Logger
	// Purpose names the command in the log, as in "fencing output".
	Purpose string

	line  []byte
	lines int
}

func (o *Output) Write(p []byte) (int, error) {
	for _, c := range p {
		switch {
		case o.lines > MaxOutputLines:
			return len(p), nil
		case c == '\n':
			o.Flush()
		case len(o.line) < MaxOutputLineBytes:
			o.line = append(o.line, c)
		}
	}
	return len(p), nil
}

// Flush logs a last line that has no newline.
func (o *Output) Flush() {
	if len(o.line) == 0 {
		return
	}
	if o.lines++; o.lines > MaxOutputLines {
		o.Log.Info("further " + o.Purpose + " output is dropped")
	} else {
		o.Log.Info(o.Purpose+" output", zap.ByteString("line", o.line))
	}
	o.line = nil
}
