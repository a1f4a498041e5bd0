package status_test

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"understudy/test/stock"
)

// terminal returns a pseudo-terminal at which the user has typed something.
func (o operator) terminal(typed string) *os.File {
	keyboard, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	stock.Check(o, err)
	stock.Check(o, unix.IoctlSetPointerInt(int(keyboard.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetInt(int(keyboard.Fd()), unix.TIOCGPTN)
	stock.Check(o, err)
	terminal, err := os.OpenFile(fmt.Sprintf("/dev/pts/%d", number), os.O_RDWR|unix.O_NOCTTY, 0)
	stock.Check(o, err)
	o.Cleanup(func() { _, _ = terminal.Close(), keyboard.Close() })
	_, err = keyboard.WriteString(typed)
	stock.Check(o, err)
	return terminal
}
