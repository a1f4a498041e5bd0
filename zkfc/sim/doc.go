// Package sim holds a seeded simulation of the controller's decision core.
//
// Two to five hosts each have a modelled NameNode and a controller, which is
// the shipped core or a model of Java's. They share a modelled ZooKeeper and
// journal. A seed chooses the cluster, every delay, and a run of faults; the
// guarantees are checked at every step, and one NameNode must be active once
// the faults end. To see what happened under one seed:
//
//	go test ./zkfc/sim -run Seeds -first 1234 -seeds 1 -steps -v
package sim
