package cli

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"understudy/zkserver/client"
	"understudy/zkserver/wire"
)

// A quota is two plain nodes under quotaRoot + its path.
const (
	quotaRoot  = "/zookeeper/quota"
	limitsNode = "zookeeper_limits"
	usageNode  = "zookeeper_stats"
	unlimited  = -1
)

// quotaKeys maps each option to the limit that it sets.
var quotaKeys = map[string]string{"n": "count", "b": "bytes", "N": "countHardLimit", "B": "byteHardLimit"}

type quota map[string]int64

func parseQuota(data []byte) quota {
	q := quota{}
	for _, key := range quotaKeys {
		q[key] = unlimited
	}
	for _, field := range strings.FieldsFunc(string(data), func(r rune) bool { return r == ',' || r == ';' }) {
		key, value, _ := strings.Cut(strings.TrimSuffix(field, "="), "=")
		if n, err := strconv.ParseInt(value, 10, 64); err == nil {
			q[key] = n
		}
	}
	return q
}

func (q quota) encode() []byte {
	return fmt.Appendf(nil, "count=%d,bytes=%d=;byteHardLimit=%d;countHardLimit=%d", q["count"], q["bytes"], q["byteHardLimit"], q["countHardLimit"])
}

func (s *shell) listQuota(a arguments) error {
	for _, part := range []struct{ label, node string }{{"quota", limitsNode}, {"stat", usageNode}} {
		data, _, err := a.conn.Get(client.Join(quotaRoot+a.path, part.node), false)
		if errors.Is(err, wire.NoNode) {
			return fmt.Errorf("quota for %s does not exist", a.words[0])
		} else if err != nil {
			return err
		}
		s.printf("Output %s for %s %s\n", part.label, a.words[0], data)
	}
	return nil
}

func (s *shell) setQuota(a arguments) error {
	if len(a.options) == 0 {
		return errors.New("give a limit: -n nodes or -b bytes to log an excess, -N or -B to refuse it")
	}
	if a.path == "/" || a.path == "/zookeeper" || strings.HasPrefix(a.path, "/zookeeper/") {
		return fmt.Errorf("%s cannot have a quota", a.path)
	}
	limits := quota{}
	for option := range a.options {
		n, err := a.number(option, 0, 64)
		if err != nil || n < 0 {
			return fmt.Errorf("-%s takes a whole number that is not negative; delquota lifts a limit", option)
		}
		limits[quotaKeys[option]] = n
	}
	if _, err := a.conn.Exists(a.path, false); err != nil {
		return err
	}
	dir := quotaRoot + a.path
	if err := updateQuota(a.conn, dir, limits); !errors.Is(err, wire.NoNode) {
		return err
	}
	return s.createQuota(a.conn, dir, limits)
}

func updateQuota(conn *client.Conn, dir string, limits quota) error {
	data, stat, err := conn.Get(client.Join(dir, limitsNode), false)
	if err != nil {
		return err
	}
	q := parseQuota(data)
	maps.Copy(q, limits)
	_, err = conn.Set(client.Join(dir, limitsNode), q.encode(), stat.Version)
	return err
}

func (s *shell) createQuota(conn *client.Conn, dir string, limits quota) error {
	all, err := s.subtree(conn, quotaRoot, false)
	if err != nil {
		return err
	}
	for _, node := range all {
		other := path.Dir(node)
		if path.Base(node) == limitsNode && (strings.HasPrefix(dir, other+"/") || strings.HasPrefix(other, dir+"/")) {
			return fmt.Errorf("%s has a quota, and quotas cannot be nested", strings.TrimPrefix(other, quotaRoot))
		}
	}
	var parts []wire.MultiPart
	create := func(path string, data []byte) wire.MultiPart {
		return client.CreatePart(path, data, wire.OpenACL(), wire.Persistent, 0)
	}
	for missing := dir; !slices.Contains(all, missing); missing = path.Dir(missing) {
		parts = slices.Insert(parts, 0, create(missing, nil))
	}
	q := parseQuota(nil)
	maps.Copy(q, limits)
	_, err = conn.Multi(append(parts,
		create(client.Join(dir, limitsNode), q.encode()),
		create(client.Join(dir, usageNode), []byte("count=0,bytes=0")))...)
	return err
}

func (s *shell) delQuota(a arguments) error {
	dir := quotaRoot + a.path
	var err error
	if len(a.options) > 0 {
		lifted := quota{}
		for option := range a.options {
			lifted[quotaKeys[option]] = unlimited
		}
		err = updateQuota(a.conn, dir, lifted)
	} else if err = a.conn.Delete(client.Join(dir, limitsNode), wire.AnyVersion); err == nil {
		err = a.conn.Delete(client.Join(dir, usageNode), wire.AnyVersion)
		// The folders go too, up to one that another quota needs.
		for err == nil && dir != quotaRoot && a.conn.Delete(dir, wire.AnyVersion) == nil {
			dir = path.Dir(dir)
		}
	}
	if errors.Is(err, wire.NoNode) {
		return fmt.Errorf("quota for %s does not exist", a.words[0])
	}
	return err
}
