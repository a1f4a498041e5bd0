package daemon

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	"github.com/spf13/viper"
)

const (
	settingsFlag = "settings"
	settingsName = "understudy.yaml"
)

// sections are the top-level keys of understudy.yaml: one file serves every program.
var sections = []string{"zkfc", "haadmin", "journalnode", "zkserver"}

func envName(flag string) string {
	return "UNDERSTUDY_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
}

// resolve gives each setting that the command line left out its value from
// UNDERSTUDY_<NAME>, or else from this program's section of the file.
func (d *Daemon) resolve(confDir string) error {
	named := cmp.Or(d.settingsFile, os.Getenv(envName(settingsFlag)))
	file := viper.New()
	path := named
	if path == "" && confDir != "" {
		path = filepath.Join(confDir, settingsName)
	}
	if path != "" {
		file.SetConfigFile(path)
		file.SetConfigType("yaml")
		if err := file.ReadInConfig(); err != nil && (named != "" || !errors.Is(err, fs.ErrNotExist)) {
			return fmt.Errorf("%s: %w", path, err)
		}
	}
	for _, key := range file.AllKeys() {
		section, name, _ := strings.Cut(key, ".")
		if !slices.Contains(sections, section) {
			return fmt.Errorf("%s: %q is not a section: put each setting under one of %s", path, section, strings.Join(sections, ", "))
		}
		if section == d.program && file.IsSet(key) && d.Flags.Lookup(name) == nil {
			return fmt.Errorf("%s: %s has no setting %q: `%s start --help` lists them", path, section, name, d.program)
		}
	}

	var errs []error
	d.Flags.VisitAll(func(flag *pflag.Flag) {
		if flag.Changed {
			return
		}
		origin := envName(flag.Name)
		value := os.Getenv(origin)
		if key := d.program + "." + flag.Name; value == "" {
			if !file.IsSet(key) {
				return
			}
			origin = path + ": " + key
			if err := file.UnmarshalKey(key, &value); err != nil {
				errs = append(errs, fmt.Errorf("%s: give one value, not a list", origin))
				return
			}
		}
		if err := flag.Value.Set(value); err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", origin, err))
		}
	})
	return errors.Join(errs...)
}
