// Command journalnode keeps a share of the NameNodes' edit log.
package main

import (
	"os"

	"understudy/journal"
)

func main() { os.Exit(journal.Main(os.Args[1:])) }
