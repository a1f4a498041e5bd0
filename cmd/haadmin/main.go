// Command haadmin inspects and changes the roles of the NameNodes in an HDFS HA
// cluster. It replaces `hdfs haadmin`.
package main

import (
	"context"
	"os"

	"understudy/zkfc/admin"
)

func main() {
	os.Exit(admin.Main(context.Background(), os.Args[1:], admin.Terminal{In: os.Stdin, Out: os.Stdout, Err: os.Stderr}))
}
