package storage

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"understudy/internal/vfs"
	"understudy/zkserver/config"
	"understudy/zkserver/zab"
)

// Our own small files are text, and start with the version of their format.
const (
	formatPrefix = "understudy "
	formatLine   = formatPrefix + "1\n"

	identityFormat  = "ensemble %016x confirmed %t\n"
	committedFormat = "committed %016x crc %08x\n"
)

// readText returns a small file's contents, and whether it exists.
func (s *Store) readText(name string) (string, bool, error) {
	data, err := vfs.ReadFile(s.fs, s.path(name))
	if errors.Is(err, fs.ErrNotExist) {
		return "", false, nil
	}
	return string(data), true, err
}

func (s *Store) writeText(name, text string) error {
	return vfs.WriteFile(s.fs, s.path(name), []byte(text), fileMode)
}

// readOwn is readText without the format line.
func (s *Store) readOwn(name string) (string, bool, error) {
	text, exists, err := s.readText(name)
	body, ok := strings.CutPrefix(text, formatLine)
	if err == nil && !ok && strings.HasPrefix(text, formatPrefix) {
		err = fmt.Errorf("%s was written by a later release, which you need to run", s.path(name))
	}
	return body, exists, err
}

func (s *Store) readEpoch(name string) (uint32, bool, error) {
	text, exists, err := s.readText(name)
	if err != nil || !exists {
		return 0, false, err
	}
	epoch, err := strconv.ParseUint(strings.TrimSpace(text), 10, 31)
	if err != nil {
		return 0, true, fmt.Errorf("%w: %s holds %.20q, not an epoch", ErrDamaged, s.path(name), text)
	}
	return uint32(epoch), true, nil
}

func (s *Store) setCurrentEpoch(epoch uint32) error {
	if s.hasCurrent && epoch == s.current {
		return nil
	}
	if err := s.writeText(currentEpochName, strconv.FormatUint(uint64(epoch), 10)); err != nil {
		return err
	}
	s.current, s.hasCurrent = epoch, true
	return nil
}

func (s *Store) acceptEpoch(epoch uint32) error {
	if epoch == s.accepted {
		return nil
	}
	// currentEpoch comes first, so that its absence always means that it was lost.
	if err := s.setCurrentEpoch(s.current); err != nil {
		return err
	}
	if err := s.writeText(acceptedEpochName, strconv.FormatUint(uint64(epoch), 10)); err != nil {
		return err
	}
	first := s.accepted == 0
	if s.accepted = epoch; first {
		return s.removeInitialize()
	}
	return nil
}

// removeInitialize spends the operator's permission to vote with an empty disk.
func (s *Store) removeInitialize() error {
	if exists, err := s.hasInitialize(); !exists {
		return err
	}
	if err := s.remove(filepath.Join(s.opts.DataDir, initializeName)); err != nil {
		return err
	}
	return s.fs.SyncDir(s.opts.DataDir)
}

func (s *Store) hasInitialize() (bool, error) {
	_, err := s.fs.Stat(filepath.Join(s.opts.DataDir, initializeName))
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}

func (s *Store) readIdentity() (id zab.Identity, err error) {
	text, exists, err := s.readOwn(identityName)
	if err == nil && exists {
		if _, bad := fmt.Sscanf(text, identityFormat, &id.ID, &id.Confirmed); bad != nil {
			err = fmt.Errorf("%w: %s does not name an ensemble", ErrDamaged, s.path(identityName))
		}
	}
	return id, err
}

func (s *Store) writeIdentity(id zab.Identity) error {
	return s.writeText(identityName, formatLine+fmt.Sprintf(identityFormat, id.ID, id.Confirmed))
}

func (s *Store) readMembers() (members config.Membership, err error) {
	text, exists, err := s.readOwn(membersName)
	if err != nil || !exists {
		return members, err
	}
	if members, err = config.ParseMembership(text); err == nil {
		err = members.Validate()
	}
	if err != nil {
		err = fmt.Errorf("%w: %s: %w", ErrDamaged, s.path(membersName), err)
	}
	return members, err
}

func (s *Store) writeMembers(members config.Membership) error {
	return s.writeText(membersName, formatLine+members.String()+"\n")
}

// The committed file holds a zxid that has committed and is durable here. Any such
// value is true for good, so it is overwritten in place and needs no sync. It tells
// recovery how much of the log to apply, and exposes a log that has lost its end.
func committedText(zxid int64) string {
	return formatLine + fmt.Sprintf(committedFormat, zxid, crc32.ChecksumIEEE(strconv.AppendInt(nil, zxid, 16)))
}

func (s *Store) readCommitted() (zxid int64, exists bool, err error) {
	text, exists, err := s.readOwn(committedName)
	if err != nil || !exists {
		return 0, exists, err
	}
	var crc uint32
	if _, bad := fmt.Sscanf(text, committedFormat, &zxid, &crc); bad != nil || formatLine+text != committedText(zxid) {
		s.opts.Warn(s.path(committedName) + " is unreadable, so a log that has lost its end would go unnoticed this once")
		zxid = 0
	}
	return zxid, true, nil
}

func (s *Store) openCommitted(zxid int64) (err error) {
	if err := s.writeText(committedName, committedText(zxid)); err != nil {
		return err
	}
	s.committed, err = s.fs.OpenFile(s.path(committedName), os.O_RDWR, 0)
	return err
}

func (s *Store) writeCommitted(zxid int64) error {
	_, err := s.committed.WriteAt([]byte(committedText(zxid)), 0)
	return err
}
