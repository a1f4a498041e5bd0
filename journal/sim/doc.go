// Package sim is a seeded simulation of a journal quorum. It holds only tests.
//
// The shipped packages store and catchup run on in-memory disks. Models of
// Hadoop's writer compete for them over a network that drops, delays and
// reorders calls, while nodes are killed, lose power, meet I/O errors, fill up
// and are wiped. Throughout, no acknowledged edit may be lost and no two
// finalized copies may differ; once the faults stop, the quorum must converge.
package sim
