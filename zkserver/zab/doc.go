// Package zab is ZooKeeper Atomic Broadcast as a state machine. It opens no
// file or socket and reads no clock: events come in through a Node's methods,
// and its decisions go out through a Host. docs/zab.md explains the protocol.
//
// The caller must
//
//  1. call one method of a Node at a time, and none from inside the Host;
//  2. keep one FIFO link to each peer, report it with Connected and
//     Disconnected, and deliver nothing from a link that has ended;
//  3. carry out each Op in order, and report with Persisted once it is durable;
//  4. call Flush after each batch of events, and again by the time it returns.
package zab
