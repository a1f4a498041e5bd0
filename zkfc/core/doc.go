// Package core makes a failover controller's decisions, and does no I/O.
//
// The caller feeds every Event to Step, carries out the Actions that it
// returns, and calls Step with a Tick no later than Wake. An action that has a
// Call is answered by one Result, or for a Write by one Viewed. Writes run in
// order, and each Viewed shows the effect of the Write that it answers.
//
// Events only update what the controller knows. After each one it compares the
// lock, the breadcrumb and its NameNode's state afresh, so nothing depends on
// having seen a particular event.
package core
