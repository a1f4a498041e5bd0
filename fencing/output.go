package fencing

import "go.uber.org/zap"

const (
	maxOutputLines     = 200
	maxOutputLineBytes = 2000
)

// outputLog logs a command's output line by line, up to a limit.
type outputLog struct {
	log   *zap.Logger
	line  []byte
	lines int
}

func (o *outputLog) Write(p []byte) (int, error) {
	for _, c := range p {
		switch {
		case o.lines > maxOutputLines:
			return len(p), nil
		case c == '\n':
			o.flush()
		case len(o.line) < maxOutputLineBytes:
			o.line = append(o.line, c)
		}
	}
	return len(p), nil
}

func (o *outputLog) flush() {
	if len(o.line) == 0 {
		return
	}
	if o.lines++; o.lines > maxOutputLines {
		o.log.Info("further fencing output is dropped")
	} else {
		o.log.Info("fencing output", zap.ByteString("line", o.line))
	}
	o.line = nil
}
