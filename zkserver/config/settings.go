package config

import (
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	propertyPrefix = "zookeeper."
	flagsOrigin    = "JVM flags"
)

// settings looks keys up where stock would, and collects every fault so that
// one start reports them all.
type settings struct {
	path     string
	cfg      map[string]string // zoo.cfg
	flags    map[string]string // -D settings
	usedCfg  map[string]bool
	usedFlag map[string]bool
	errs     []error
}

func newSettings(path string, cfg, flags map[string]string) *settings {
	return &settings{path: path, cfg: cfg, flags: flags, usedCfg: map[string]bool{}, usedFlag: map[string]bool{}}
}

func (s *settings) fail(format string, args ...any) {
	s.errs = append(s.errs, fmt.Errorf(format, args...))
}

// file is a key that only zoo.cfg can set.
func (s *settings) file(key string) setting {
	s.usedCfg[key] = true
	value, set := s.cfg[key]
	return setting{s, s.path, key, value, set}
}

// flag is a system property that only -D can set.
func (s *settings) flag(key string) setting {
	s.usedFlag[key] = true
	value, set := s.flags[key]
	return setting{s, flagsOrigin, "-D" + key, value, set}
}

// property is the system property zookeeper.KEY, which KEY in zoo.cfg overrides.
func (s *settings) property(key string) setting {
	flag := s.flag(propertyPrefix + key)
	if v := s.file(key); v.set {
		return v
	}
	return flag
}

// unused describes the settings that nothing asked for. It names no values,
// which may be secrets.
func (s *settings) unused() []string {
	var warnings, keys []string
	for _, key := range slices.Sorted(maps.Keys(s.cfg)) {
		switch {
		case s.usedCfg[key] || strings.HasPrefix(key, serverPrefix):
		case s.usedFlag[key]:
			warnings = append(warnings, fmt.Sprintf("%s: %s has no effect in this file, as in ZooKeeper; pass -D%[2]s in SERVER_JVMFLAGS", s.path, key))
		default:
			keys = append(keys, key)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(s.flags)) {
		if !s.usedFlag[key] && strings.HasPrefix(key, propertyPrefix) {
			keys = append(keys, "-D"+key)
		}
	}
	if len(keys) > 0 {
		warnings = append(warnings, fmt.Sprintf("%s: these settings have no effect: %s", s.path, strings.Join(keys, ", ")))
	}
	return warnings
}

var commentOrQuote = regexp.MustCompile(`^["']|\s#`)

// setting is one key's value, if it has one, and where it came from.
type setting struct {
	in                 *settings
	origin, key, value string
	set                bool
}

func (v setting) reject(why string) {
	if strings.Contains(v.value, "#") {
		why += "; a comment needs a line of its own"
	}
	v.in.fail("%s: %s=%q %s", v.origin, v.key, v.value, why)
}

// text refuses what stock would take for part of the value against the writer's
// intent: `dataDir=/data # big disk` would start an empty server in a new folder.
func (v setting) text(def string) string {
	if v.value == "" {
		return def
	}
	if commentOrQuote.MatchString(v.value) {
		v.in.fail("%s: %s has quotes or a comment, which would be part of its value; remove the quotes, and give a comment a line of its own", v.origin, v.key)
	}
	return v.value
}

func (v setting) inBase(base, def, lo, hi int) int {
	if !v.set {
		return def
	}
	n, err := strconv.ParseInt(v.value, base, 64)
	if err != nil || n < int64(lo) || n > int64(hi) {
		v.reject(fmt.Sprintf("is not a whole number from %d to %d", lo, hi))
		return def
	}
	return int(n)
}

func (v setting) number(def, lo, hi int) int { return v.inBase(10, def, lo, hi) }

func (v setting) integer(def int) int { return v.number(def, math.MinInt32, math.MaxInt32) }

// decoded also takes hexadecimal, in which jute.maxbuffer is often given.
func (v setting) decoded(def, lo int) int { return v.inBase(0, def, lo, math.MaxInt32) }

func (v setting) millis(def time.Duration, lo int) time.Duration {
	return time.Millisecond * time.Duration(v.number(int(def.Milliseconds()), lo, math.MaxInt32))
}

func (v setting) boolean(def bool) bool {
	if !v.set {
		return def
	}
	return v.oneOf("false", "true") == "true"
}

// unless is true but for one exact word. Stock reads its yes/no keys so:
// forceSync=false still syncs, and skipACL=true still checks.
func (v setting) unless(word string) bool { return v.value != word }

// oneOf returns the choice that matches, in any case; the first is the default.
func (v setting) oneOf(choices ...string) string {
	if !v.set {
		return choices[0]
	}
	if value := strings.ToLower(v.value); slices.Contains(choices, value) {
		return value
	}
	v.reject(fmt.Sprintf("is not one of %q", choices))
	return choices[0]
}
