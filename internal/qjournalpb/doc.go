// Package qjournalpb holds the messages of QJournalProtocol and
// InterQJournalProtocol. Txids, epochs and serials are signed values that
// travel as uint64.
package qjournalpb
