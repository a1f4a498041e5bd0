package daemon

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"
	"github.com/spf13/viper"
	"go.yaml.in/yaml/v3"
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

// Load gives each setting that the command line left out its value from
// UNDERSTUDY_<NAME>, or else from this program's section of the file.
// Run calls it; a command that needs no log or signals calls it instead.
func (d *Daemon) Load(confDir string) error {
	named := cmp.Or(d.settingsFile, os.Getenv(envName(settingsFlag)))
	file := viper.New()
	path := named
	if path == "" && confDir != "" {
		path = filepath.Join(confDir, settingsName)
	}
	if path != "" {
		if err := readYAML(file, path); err != nil && (named != "" || !errors.Is(err, fs.ErrNotExist)) {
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
		var err error
		origin, key := envName(flag.Name), d.program+"."+flag.Name
		if value := os.Getenv(origin); value != "" {
			err = flag.Value.Set(value)
		} else if file.IsSet(key) {
			origin, err = path+": "+key, setFromYAML(flag.Value, file.Get(key))
		}
		if err != nil && flag.Value.Type() == "bool" {
			err = errors.New("give true or false")
		}
		if err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", origin, err))
		}
	})
	return errors.Join(errs...)
}

// readYAML refuses a second document, which viper would pass over in silence.
func readYAML(file *viper.Viper, path string) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	file.SetConfigType("yaml")
	if err := file.ReadConfig(bytes.NewReader(text)); err != nil {
		return err
	}
	documents := yaml.NewDecoder(bytes.NewReader(text))
	for first := true; ; first = false {
		var document yaml.Node
		if err := documents.Decode(&document); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if !first && document.Content[0].Tag != "!!null" {
			return fmt.Errorf("line %d starts a second document: remove the ---", document.Line)
		}
	}
}

// setFromYAML takes each item of a list whole, commas and all.
func setFromYAML(setting pflag.Value, value any) error {
	list, isList := value.([]any)
	if !isList {
		text, err := scalar(value)
		if err != nil {
			return err
		}
		return setting.Set(text)
	}
	slice, ok := setting.(pflag.SliceValue)
	if !ok {
		return errors.New("give one value, not a list")
	}
	items := make([]string, len(list))
	for i, item := range list {
		var err error
		if items[i], err = scalar(item); err != nil {
			return fmt.Errorf("item %d: %w", i+1, err)
		}
	}
	return slice.Replace(items)
}

// scalar spells a YAML value as a flag's.
func scalar(value any) (string, error) {
	switch v := value.(type) {
	case string:
		return v, nil
	case bool, int, int64, uint64, float64:
		return fmt.Sprint(v), nil
	case time.Time:
		return strings.TrimSuffix(v.Format(time.RFC3339), "T00:00:00Z"), nil
	case nil:
		return "", errors.New("it is empty")
	}
	return "", errors.New("give plain text, in quotes if it has a colon or a bracket")
}
