package cli

import (
	"errors"
	"strings"

	"understudy/zkserver/wire"
)

var eventNames = map[wire.EventType]string{
	wire.NodeCreated:         "NodeCreated",
	wire.NodeDeleted:         "NodeDeleted",
	wire.NodeDataChanged:     "NodeDataChanged",
	wire.NodeChildrenChanged: "NodeChildrenChanged",
}

func (s *shell) printsWatches() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.printWatches
}

func (s *shell) showEvent(zxid int64, event wire.WatcherEvent) {
	if s.printsWatches() {
		s.printf("WatchedEvent state:SyncConnected type:%s path:%s zxid: %d\n", eventNames[event.Type], event.Path, zxid)
	}
}

func (s *shell) setPrintWatches(a arguments) error {
	switch word := a.word(0); word {
	case "":
		s.printf("printwatches is %s\n", map[bool]string{true: "on", false: "off"}[s.printsWatches()])
	case "on", "off":
		s.mu.Lock()
		defer s.mu.Unlock()
		s.printWatches = word == "on"
	default:
		return errors.New("usage: printwatches on|off")
	}
	return nil
}

func (s *shell) addWatch(a arguments) error {
	mode, kind := wire.WatchRecursive, recursiveWatch
	switch strings.ToUpper(a.text("m", "PERSISTENT_RECURSIVE")) {
	case "PERSISTENT_RECURSIVE":
	case "PERSISTENT":
		mode, kind = wire.WatchPersistent, persistentWatch
	default:
		return errors.New("-m takes PERSISTENT or PERSISTENT_RECURSIVE")
	}
	err := a.conn.AddWatch(a.path, mode)
	if err == nil {
		s.session.watch(kind, a.path)
	}
	return err
}

func (s *shell) removeWatches(a arguments) error {
	which, kinds := wire.WatcherAny, []watchKind{dataWatch, existWatch, childWatch, persistentWatch, recursiveWatch}
	switch {
	case a.has("c"):
		which, kinds = wire.WatcherChildren, []watchKind{childWatch}
	case a.has("d"):
		which, kinds = wire.WatcherData, []watchKind{dataWatch, existWatch}
	case a.has("p"):
		which, kinds = wire.WatcherPersistent, []watchKind{persistentWatch}
	case a.has("r"):
		which, kinds = wire.WatcherRecursive, []watchKind{recursiveWatch}
	}
	err := a.conn.RemoveWatches(a.path, which)
	if err == nil {
		s.session.unwatch(a.path, kinds...)
	}
	return err
}
