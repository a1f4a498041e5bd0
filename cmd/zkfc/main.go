// Command zkfc is the failover controller that runs beside each NameNode.
package main

import (
	"os"

	"understudy/zkfc"
)

func main() { os.Exit(zkfc.Main(os.Args[1:])) }
