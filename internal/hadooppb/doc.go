// Package hadooppb holds the messages of Hadoop IPC and of the HA protocols.
//
// Field numbers, types and labels must equal Hadoop's, which test/e2e/ipc
// checks. Fields that we never read are left out and skipped on the wire.
// Run `make generate` after editing a .proto file.
package hadooppb
