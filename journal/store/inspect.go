package store

import (
	"errors"
	"io"
	"io/fs"
	"math"

	"understudy/internal/vfs"
	"understudy/journal/segment"
)

// Inspection is what a current or previous directory holds.
type Inspection struct {
	Identity    Identity
	Promised    int64
	WriterEpoch int64
	Committed   int64
	Accepted    []Accepted
	Files       []InspectedFile // finalized first, each kind by start
	// Problem is what is wrong with the small files.
	Problem error
}

// InspectedFile is a segment, or a file named after one.
type InspectedFile struct {
	Name string
	Size int64
	// Info is what the name says, but for an in-progress segment's end.
	Info segment.Info
	// SetAside means that the name has a suffix. Such a file is not read.
	SetAside bool
	Layout   int32
	Problem  error
}

// Inspect reads and verifies a directory. It changes nothing and takes no lock,
// so it works beside a running JournalNode, ours or Hadoop's.
func Inspect(fsys vfs.FS, path string) (*Inspection, error) {
	dir := directory{fsys, path}
	names, err := fsys.ReadDir(path)
	if err != nil {
		return nil, err
	}
	m, metadataErr := dir.readMetadata()
	accepted, paxosErr := dir.sub(paxosDir).readAccepted()
	in := &Inspection{m.Identity, m.Promised, m.WriterEpoch, m.Committed, accepted, nil, errors.Join(metadataErr, paxosErr)}
	for _, name := range names {
		s, suffix, ok := segment.ParseName(name)
		if !ok {
			continue
		}
		file := InspectedFile{Name: name, Info: s, SetAside: suffix != ""}
		if file.Problem = file.read(dir); !errors.Is(file.Problem, fs.ErrNotExist) { // else finalized or purged meanwhile
			in.Files = append(in.Files, file)
		}
	}
	return in, nil
}

func (file *InspectedFile) read(dir directory) error {
	f, err := vfs.Open(dir.fs, dir.file(file.Name))
	if err != nil {
		return err
	}
	defer f.Close()
	if file.Size, err = f.Size(); err != nil || file.SetAside {
		return err
	}
	var c segment.Contents
	if r := io.NewSectionReader(f, 0, math.MaxInt64); file.Info.InProgress {
		if c, err = segment.Scan(r, file.Info.Start); err == nil && c.Damage != nil {
			err = c.Damage
		}
		file.Info.End = c.End
	} else {
		c, err = segment.Verify(r, file.Info)
	}
	file.Layout = c.Layout
	return err
}
