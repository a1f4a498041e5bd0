package script

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"go.uber.org/zap"

	"understudy/internal/proc"
	"understudy/test/stock"
)

func TestACommandDiesWithItsDaemon(t *testing.T) {
	if os.Getenv("PID_FILE") != "" {
		t.Fatal(Command{Text: `echo $$ >"$PID_FILE"; exec sleep 300`, Log: zap.NewNop()}.Run(context.Background()))
	}
	dir := t.TempDir()
	cmd := exec.Command(os.Args[0], "-test.run", t.Name())
	cmd.Env = append(os.Environ(), "PID_FILE="+filepath.Join(dir, "pid"))
	daemon := stock.Start(t, "daemon", filepath.Join(dir, "log"), cmd)
	var pid int
	daemon.Await("to run its command", func() (err error) {
		text, _ := os.ReadFile(filepath.Join(dir, "pid"))
		pid, err = strconv.Atoi(strings.TrimSpace(string(text)))
		return err
	})
	command, err := proc.Open(pid)
	stock.Check(t, err)
	defer command.Close()
	defer func() { _ = command.Kill() }()

	daemon.Kill()
	ctx, cancel := context.WithTimeout(t.Context(), stock.Patience)
	defer cancel()
	stock.Check(t, command.WaitDead(ctx))
}
