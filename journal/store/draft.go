package store

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"go.uber.org/zap"

	"understudy/internal/vfs"
	"understudy/journal/segment"
)

// settle finds where a draft ends, makes it durable, and cuts off a torn tail.
func (j *Journal) settle(d *draft) (err error) {
	if d.settled {
		return nil
	}
	name := j.current().file(d.Name())
	f, err := j.dir.fs.OpenFile(name, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, f.Close()) }()

	// A killed process leaves unsynced ops, and a failed sync leaves ops that
	// only the page cache holds. Count only what the disk gives back.
	if err := f.Sync(); err != nil {
		return err
	}
	vfs.Evict(f)
	size, err := f.Size()
	if err != nil {
		return err
	}
	c, err := segment.Scan(io.NewSectionReader(f, 0, size), d.Start)
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	if c.Damage != nil {
		// Hadoop's scan would count ops beyond the damage, so they have to go.
		copyName := fmt.Sprintf("%s%s-%d", name, suffixTorn, c.Size)
		err := vfs.WriteAtomic(j.dir.fs, copyName, filePerm, func(w io.Writer) error {
			_, err := io.Copy(w, io.NewSectionReader(f, c.Size, size-c.Size))
			return err
		})
		if err != nil {
			return fmt.Errorf("keeping a copy of a torn tail: %w", err)
		}
		if err := f.Truncate(c.Size); err != nil {
			return err
		}
		if err := f.Sync(); err != nil {
			return err
		}
		j.log.Warn("cut a torn tail off a segment", zap.String("file", name), zap.Int64("end", c.End),
			zap.NamedError("cause", c.Damage), zap.String("copy", copyName))
		j.view.update(func(s *Status) { s.TornTails++ })
		j.view.resetCache()
	}
	d.End, d.size, d.settled = c.End, c.Size, true
	return nil
}

// closeOpen ends the writing of the open segment, which leaves it settled.
func (j *Journal) closeOpen() error {
	d := j.open
	if d == nil {
		return nil
	}
	w := d.writer
	j.open, d.writer = nil, nil
	return w.Close()
}

// setAside renames a draft so that nothing lists it any more.
func (j *Journal) setAside(d *draft, suffix string) error {
	if d == j.open {
		if err := j.closeOpen(); err != nil {
			return err
		}
	}
	// A vote must not outlive the file that it is for.
	if err := j.forgetAccepted(d.Start); err != nil {
		return err
	}
	if !d.Empty() {
		j.view.resetCache()
	}
	j.dropDraft(d.Start)
	j.log.Info("setting a segment aside", zap.String("file", d.Name()+suffix))
	return j.current().rename(d.Name(), d.Name()+suffix)
}

// setAsideDraftsBefore is for when a segment is known to start at txid. A
// majority has finalized everything before it, so no recovery needs these.
func (j *Journal) setAsideDraftsBefore(txid int64) error {
	for _, d := range slices.Clone(j.drafts) {
		if d.Start < txid {
			if err := j.setAside(d, suffixStale); err != nil {
				return err
			}
		}
	}
	return nil
}
