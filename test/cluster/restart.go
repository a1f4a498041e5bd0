package cluster

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"understudy/test/stock"
)

// restartScript starts a NameNode in the background, under a keeper that ends it once the run is over.
const restartScript = `(
	%[1]s &
	namenode=$!
	touch %[3]s.$namenode
	while kill -0 $namenode 2>/dev/null; do
		test -e %[3]s && kill -0 %[4]d 2>/dev/null || kill -9 $namenode
		sleep 0.2
	done
	rm -f %[3]s.$namenode
) >>%[2]s 2>&1 &
`

// RestartCommand returns a value for drill-restart-command. The NameNode that it
// starts is not Process, but shares its log and ends with the cluster.
func (nn *NameNode) RestartCommand() string {
	t := nn.c.t
	t.Helper()
	quote := func(word string) string { return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'" }
	cmd := nn.Java(nameNodeClass)
	own := slices.DeleteFunc(cmd.Env, func(variable string) bool { return slices.Contains(os.Environ(), variable) })
	words := slices.Concat([]string{"env"}, own, cmd.Args)
	for i, word := range words {
		words[i] = quote(word)
	}
	script, wanted := filepath.Join(nn.Dir, "restart.sh"), filepath.Join(nn.Dir, "wanted")
	stock.WriteFile(t, wanted, "")
	stock.WriteFile(t, script, fmt.Sprintf(restartScript,
		strings.Join(words, " "), quote(filepath.Join(nn.c.Dir, "logs", nn.Name+".log")), quote(wanted), os.Getpid()))
	t.Cleanup(func() {
		_ = os.Remove(wanted)
		for deadline := time.Now().Add(stock.Patience); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
			if keepers, _ := filepath.Glob(wanted + ".*"); len(keepers) == 0 {
				return
			}
		}
	})
	return "bash " + quote(script)
}
