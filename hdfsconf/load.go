package hdfsconf

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Limits on one Load. A file counts each time that it is included.
const (
	maxTotalBytes   = 16 << 20
	maxFiles        = 1000
	maxIncludeDepth = 16
	maxElementDepth = 64
	maxWarnings     = 200
)

// loader applies definitions in Hadoop's order.
type loader struct {
	*loaded
	final     map[string]Origin
	bytesLeft int
	filesRead int
	open      []fs.FileInfo // the chain of files being included, outermost first
}

// Load reads the defaults, the site files, the -conf files and the -D settings.
// A mistake in a file is returned as an *Error.
func Load(opts Options) (*Config, error) {
	l := &loader{
		loaded:    &loaded{options: opts, program: opts.Program, entries: map[string]Value{}, lookupEnv: opts.LookupEnv},
		final:     map[string]Origin{},
		bytesLeft: maxTotalBytes,
	}
	if l.lookupEnv == nil {
		l.lookupEnv = os.LookupEnv
	}
	l.properties = l.jvmOptions(opts.Program)
	if err := l.findDir(opts.Dir); err != nil {
		return nil, err
	}
	l.defineDefaults(coreDefaults)
	if err := l.readSiteFiles("core-site.xml", "hadoop-site.xml"); err != nil {
		return nil, err
	}
	l.defineDefaults(hdfsDefaults)
	if err := l.readSiteFiles("hdfs-site.xml", "hdfs-rbf-site.xml"); err != nil {
		return nil, err
	}
	for _, path := range opts.Files {
		if err := l.readFile(path, filepath.Dir(path)); err != nil {
			return nil, err
		}
	}
	if uri := opts.DefaultFS; uri != "" {
		if uri == "local" {
			uri = "file:///"
		} else if !strings.Contains(uri, "/") {
			uri = "hdfs://" + uri
		}
		l.set(newValue(KeyDefaultFS, uri, Origin{File: "-fs"}))
	}
	for _, d := range opts.Defines {
		l.set(newValue(trim(d.Key), d.Value, Origin{File: "-D"}))
	}
	return &Config{loaded: l.loaded}, nil
}

func newValue(key, text string, origin Origin) Value {
	return Value{Key: key, Text: text, Origin: origin, Set: true, secret: sensitive(key)}
}

func (l *loaded) getenv(name string) string {
	value, _ := l.lookupEnv(name)
	return value
}

func (l *loader) findDir(dir string) error {
	if dir == "" {
		dir = l.getenv("HADOOP_CONF_DIR")
	}
	switch home := l.getenv("HADOOP_HOME"); {
	case dir != "":
		if info, err := os.Stat(dir); err != nil || !info.IsDir() {
			return &Error{Origin: Origin{File: dir}, Message: "not a readable directory; set HADOOP_CONF_DIR to the one that holds hdfs-site.xml"}
		}
	case home == "":
		dir = "/etc/hadoop/conf"
	case exists(filepath.Join(home, "conf", "hadoop-env.sh")):
		dir = filepath.Join(home, "conf")
	default:
		dir = filepath.Join(home, "etc", "hadoop")
	}
	l.dir = dir
	return nil
}

// exists is also true of a file that we may not look at, so that reading it
// fails instead of its settings being skipped.
func exists(path string) bool {
	_, err := os.Stat(path)
	return !errors.Is(err, fs.ErrNotExist)
}

func (l *loader) readSiteFiles(names ...string) error {
	for _, name := range names {
		// A link to nowhere is not an absent file: it may hide security settings.
		path := filepath.Join(l.dir, name)
		if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err := l.readFile(path, "."); err != nil {
			return err
		}
	}
	return nil
}

// readFile applies one file. Includes that are not in the configuration
// directory are relative to base.
func (l *loader) readFile(path, base string) error {
	data, info, err := readAtMost(path, l.bytesLeft)
	if errors.Is(err, errTooLarge) {
		err = fmt.Errorf("the configuration is larger than the limit of %d MiB", maxTotalBytes>>20)
	}
	if err != nil {
		return &Error{Origin: Origin{File: path}, Message: err.Error()}
	}
	l.bytesLeft -= len(data)
	l.filesRead++
	if !slices.Contains(l.files, path) {
		l.files = append(l.files, path)
	}
	l.open = append(l.open, info)
	defer func() { l.open = l.open[:len(l.open)-1] }()
	doc, err := newDocument(path, data, &l.bytesLeft)
	if err != nil {
		return err
	}
	return (&parser{loader: l, doc: doc, base: base}).run()
}

var errTooLarge = errors.New("the file is too large")

// readAtMost reads a whole file. Its errors leave out the path.
func readAtMost(path string, limit int) (data []byte, info fs.FileInfo, err error) {
	defer func() {
		if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
			err = pathErr.Err
		}
	}()
	f, err := os.Open(path)
	if err != nil {
		return nil, nil, err
	}
	defer f.Close()
	if info, err = f.Stat(); err != nil {
		return nil, nil, err
	}
	if data, err = io.ReadAll(io.LimitReader(f, int64(limit)+1)); err == nil && len(data) > limit {
		err = errTooLarge
	}
	return data, info, err
}

func (l *loader) defineDefaults(defaults map[string]string) {
	for key, text := range defaults {
		l.define(newValue(key, text, defaultOrigin), false)
	}
}

// define applies a property of a file. One without a value can still be final.
func (l *loader) define(v Value, final bool) {
	key := currentName(v.Key)
	old := l.entries[key]
	finalAt, isFinal := l.final[key]
	switch {
	case !v.Set:
		if old.Origin.Line > 0 {
			l.warn(v.errorf("an empty value is ignored, so the one at %s stays", old.Origin))
		}
	case isFinal:
		if v.Text != old.Text && !v.Origin.IsDefault() {
			l.warn(v.errorf("ignored, because the key is final at %s", finalAt))
		}
	default:
		if old.Origin.Line > 0 && trim(old.Text) != trim(v.Text) {
			if v.Origin.IsDefault() {
				l.warn(old.errorf("ignored, because HDFS's default overrides core-site.xml; move the key to hdfs-site.xml"))
			} else if v.Origin.File == old.Origin.File {
				l.warn(old.errorf("ignored, because line %d sets the key again", v.Origin.Line))
			}
		}
		l.set(v)
	}
	if final && !isFinal {
		l.final[key] = v.Origin
	}
}

func (l *loader) set(v Value) { l.entries[currentName(v.Key)] = v }

func (l *loader) warn(e *Error) {
	if len(l.warnings) < maxWarnings {
		l.warnings = append(l.warnings, e)
	}
}
