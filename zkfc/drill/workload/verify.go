package workload

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"syscall"

	"github.com/colinmarc/hdfs/v2"
)

// ErrLost is matched when an acknowledged write is missing or altered. Unlike other errors, it is final.
var ErrLost = errors.New("ACKNOWLEDGED WRITES ARE LOST")

// Verify looks for every acknowledged write on the NameNode, and returns how many are intact.
func (ws *Writers) Verify(ctx context.Context, nameNode string) (intact int, err error) {
	var lost []string
	err = ws.w.with(ctx, nameNode, func(client *hdfs.Client) error {
		listing, err := client.ReadDir(ws.w.Dir)
		if err != nil && !errors.Is(err, os.ErrNotExist) {
			return err
		}
		found := map[string]os.FileInfo{}
		for _, info := range listing {
			found[info.Name()] = info
		}
		var unread error
		for _, a := range ws.acked() {
			info := found[a.name()]
			ok := info != nil && info.IsDir() != a.isFile
			if ok && a.isFile {
				if ok, err = ws.w.holdsContent(client, a.entry, info); err != nil {
					unread = fmt.Errorf("read %s: %w", ws.w.path(a.entry), err)
					continue
				}
			}
			if ok {
				intact++
			} else {
				lost = append(lost, ws.w.path(a.entry))
			}
		}
		return unread
	})
	if len(lost) > 0 {
		err = fmt.Errorf("%w: %d are missing or altered, the first being %s", ErrLost, len(lost), lost[0])
	}
	return intact, err
}

func (w Workload) holdsContent(client *hdfs.Client, e entry, info os.FileInfo) (bool, error) {
	want := w.content(e)
	if info.Size() != int64(len(want)) {
		return false, nil
	}
	file, err := client.Open(w.path(e))
	if err != nil {
		return false, err
	}
	defer file.Close()
	got := make([]byte, len(want))
	_, err = io.ReadFull(file, got)
	return bytes.Equal(got, want), err
}

// ErrForeign is matched when the directory has to stay, because it holds something that no drill writes.
var ErrForeign = errors.New("holds something that the drill did not write")

// Remove deletes what the writers may have made, and then the directory. No
// deletion is recursive, so it cannot take anything of anybody else's along.
func (w Workload) Remove(ctx context.Context, nameNode string) error {
	return w.with(ctx, nameNode, func(client *hdfs.Client) error {
		listing, err := client.ReadDir(w.Dir)
		if errors.Is(err, os.ErrNotExist) {
			return nil
		} else if err != nil {
			return err
		}
		foreign := false
		for _, info := range listing {
			if !entryName.MatchString(info.Name()) {
				foreign = true
			} else if err := client.Remove(path.Join(w.Dir, info.Name())); errors.Is(err, syscall.ENOTEMPTY) {
				foreign = true
			} else if err != nil && !errors.Is(err, os.ErrNotExist) {
				return err
			}
		}
		if foreign {
			return fmt.Errorf("%s %w", w.Dir, ErrForeign)
		}
		return client.Remove(w.Dir)
	})
}
