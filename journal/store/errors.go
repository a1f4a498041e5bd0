package store

import (
	"errors"
	"fmt"
)

// The Java classes of refusals. A NameNode treats them all alike, but operators
// and their alerts know them, and the wording of Hadoop's messages.
const (
	ClassIO              = "java.io.IOException"
	ClassIllegalState    = "java.lang.IllegalStateException"
	ClassIllegalArgument = "java.lang.IllegalArgumentException"
	ClassNotFormatted    = "org.apache.hadoop.hdfs.qjournal.protocol.JournalNotFormattedException"
	ClassOutOfSync       = "org.apache.hadoop.hdfs.qjournal.protocol.JournalOutOfSyncException"
	ClassNewerTxid       = "org.apache.hadoop.hdfs.qjournal.server.NewerTxnIdException"
	ClassCacheMiss       = "org.apache.hadoop.hdfs.qjournal.server.JournaledEditsCache$CacheMissException"
)

// Refusal is a call turned down by the protocol's rules. The storage is sound.
type Refusal struct {
	Class   string
	Message string
}

func (r *Refusal) Error() string { return r.Message }

// JavaClass returns the exception that Hadoop's JournalNode would throw.
func (r *Refusal) JavaClass() string { return r.Class }

func (j *Journal) refuse(class, format string, args ...any) error {
	return &Refusal{class, fmt.Sprintf(format, args...) + " ; journal id: " + j.id}
}

func isRefusal(err error) bool {
	_, ok := errors.AsType[*Refusal](err)
	return ok
}

// IsNotFormatted reports whether err says that the journal has no identity yet.
func IsNotFormatted(err error) bool {
	r, ok := errors.AsType[*Refusal](err)
	return ok && r.Class == ClassNotFormatted
}
