package hdfsconf

import (
	"errors"
	"fmt"
	"strings"
)

// Program names the reader of a configuration. It decides which security
// settings matter and which variable holds JVM options besides HADOOP_OPTS.
type Program string

// The programs that read Hadoop's files.
const (
	HAAdmin     Program = "haadmin"
	ZKFC        Program = "zkfc"
	JournalNode Program = "journalnode"
)

// Options say what Load reads.
type Options struct {
	Program Program
	// Dir holds the site files. If empty it is $HADOOP_CONF_DIR, else
	// $HADOOP_HOME/etc/hadoop, else /etc/hadoop/conf.
	Dir string
	// Files are the -conf files, read after the site files.
	Files []string
	// Defines are the -D settings, which override all files.
	Defines []Define
	// DefaultFS is the -fs option.
	DefaultFS string
	// LookupEnv stands in for os.LookupEnv if set.
	LookupEnv func(name string) (string, bool)
}

// Define is one -D key=value.
type Define struct{ Key, Value string }

// OptionsUsage describes the options that Parse takes.
const OptionsUsage = `Generic options, which come first:
  -conf FILE      read FILE after the files in HADOOP_CONF_DIR
  -D KEY=VALUE    set KEY, overriding every file
  -fs URI         set fs.defaultFS
  -jt, -files, -libjars, -archives and -tokenCacheFile are accepted and ignored.
`

// Parse takes Hadoop's generic options from the front of args and returns the
// rest. It adds to o, so it can be called again after a subcommand.
func (o *Options) Parse(args []string) (rest []string, err error) {
	for len(args) > 0 && strings.HasPrefix(args[0], "-") {
		if args[0] == "--" {
			return args[1:], nil
		}
		name, value, attached := strings.Cut(strings.TrimPrefix(args[0][1:], "-"), "=")
		switch name {
		case "conf", "D", "fs", "jt", "files", "libjars", "archives", "tokenCacheFile":
		default:
			if !strings.HasPrefix(args[0], "-D") {
				return args, nil
			}
			name, value, attached = "D", args[0][2:], true
		}
		args = args[1:]
		if !attached {
			if len(args) == 0 {
				return nil, fmt.Errorf("-%s needs a value", name)
			}
			value, args = args[0], args[1:]
		}
		switch name {
		case "conf":
			o.Files = append(o.Files, value)
		case "fs":
			o.DefaultFS = value
		case "D":
			key, text, ok := strings.Cut(value, "=")
			if !ok {
				// The argument is not shown: it may be a secret that lost its key.
				return nil, errors.New("-D needs KEY=VALUE, with no space around the =")
			}
			o.Defines = append(o.Defines, Define{key, text})
		}
	}
	return args, nil
}
