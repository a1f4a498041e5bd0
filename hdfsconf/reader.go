package hdfsconf

import (
	"errors"
	"math"
	"strconv"
	"strings"
	"time"
)

// Reader reads typed values and collects their mistakes, so that a caller reads
// all its keys and then checks Err once. A key with neither a value nor a
// default reads as zero.
type Reader struct {
	conf *Config
	*findings
}

// findings are shared by the Readers of several views.
type findings struct {
	errs, warnings []*Error
	seen           map[Error]bool
}

// Reader returns a new Reader of c.
func (c *Config) Reader() *Reader {
	return &Reader{conf: c, findings: &findings{seen: map[Error]bool{}}}
}

func (r *Reader) forNameNode(nameservice, id string) *Reader {
	return &Reader{conf: r.conf.ForNameNode(nameservice, id), findings: r.findings}
}

// Err joins the mistakes found so far, each an *Error on a line of its own.
func (r *Reader) Err() error {
	errs := make([]error, len(r.errs))
	for i, e := range r.errs {
		errs[i] = e
	}
	return errors.Join(errs...)
}

// Warnings returns what was read other than as written, such as a misspelt true.
func (r *Reader) Warnings() []*Error { return r.warnings }

// Failf records a mistake in the value of key.
func (r *Reader) Failf(key, format string, args ...any) {
	r.fail(r.conf.raw(key).errorf(format, args...))
}

func (r *Reader) warnf(key, format string, args ...any) {
	r.warn(r.conf.raw(key).errorf(format, args...))
}

func (f *findings) fail(e *Error) { f.add(&f.errs, e) }
func (f *findings) warn(e *Error) { f.add(&f.warnings, e) }

func (f *findings) add(list *[]*Error, e *Error) {
	if !f.seen[*e] {
		f.seen[*e] = true
		*list = append(*list, e)
	}
}

// reject records that part of a value is not what it should be.
func (r *Reader) reject(v Value, part, want string) {
	if start, end := findReference(v.Text); start >= 0 && !v.secret {
		r.fail(v.errorf("%s cannot be expanded; define it, or give a default as in ${env.NAME:-default}", v.quote(v.Text[start:end])))
		return
	}
	r.fail(v.errorf("%s is not %s", v.quote(part), want))
}

// Value returns the expanded value, untrimmed.
func (r *Reader) Value(key string) Value {
	v, err := r.conf.Get(key)
	if e, ok := errors.AsType[*Error](err); ok {
		r.fail(e)
		v.Text, v.Set = "", false
	}
	// A final key with no value shuts out HDFS's default, which Hadoop's code then supplies.
	if text := defaultText(key); !v.Set && text != "" {
		v, _ = r.conf.expand(newValue(key, text, defaultOrigin))
	}
	return v
}

// String returns the trimmed value.
func (r *Reader) String(key string) string { return trim(r.Value(key).Text) }

// List splits the value at commas and line ends, and drops empty items.
func (r *Reader) List(key string) []string { return splitTrimmed(r.Value(key).Text, ",\n") }

func splitTrimmed(s, separators string) []string {
	var items []string
	for item := range strings.FieldsFuncSeq(s, func(r rune) bool { return strings.ContainsRune(separators, r) }) {
		if item = trim(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}

// Bool reads true or false in any case. As in Hadoop, other text means the
// default: a NameNode reads it so, and we must agree with it.
func (r *Reader) Bool(key string) bool {
	v := r.Value(key)
	text := strings.ToLower(trim(v.Text))
	if text != "true" && text != "false" {
		fallback := defaultText(key) == "true"
		if text != "" {
			r.warn(v.errorf("%s is neither true nor false, so it counts as %t", v.quote(trim(v.Text)), fallback))
		}
		return fallback
	}
	return text == "true"
}

// Int reads a 32-bit decimal or 0x number.
func (r *Reader) Int(key string) int {
	return int(r.integer(key, math.MinInt32, math.MaxInt32, "a 32-bit whole number"))
}

// Int64 reads a 64-bit decimal or 0x number.
func (r *Reader) Int64(key string) int64 {
	return r.integer(key, math.MinInt64, math.MaxInt64, "a whole number")
}

// Millis reads a plain number of milliseconds, for keys that take no unit.
func (r *Reader) Millis(key string) time.Duration {
	const longest = math.MaxInt64 / int64(time.Millisecond)
	return time.Duration(r.integer(key, 0, longest, "a number of milliseconds (0 or more, with no unit)")) * time.Millisecond
}

func (r *Reader) integer(key string, least, most int64, want string) int64 {
	v := r.Value(key)
	if !v.Set {
		return 0
	}
	digits, base := trim(v.Text), 10
	if unsigned := strings.TrimPrefix(digits, "-"); strings.HasPrefix(unsigned, "0x") || strings.HasPrefix(unsigned, "0X") {
		digits, base = digits[:len(digits)-len(unsigned)]+unsigned[2:], 16
	}
	n, err := strconv.ParseInt(digits, base, 64)
	if err != nil || n < least || n > most {
		r.reject(v, trim(v.Text), want)
		return 0
	}
	return n
}

// Float reads a decimal number, which may end in f or d as in Java.
func (r *Reader) Float(key string) float64 {
	v := r.Value(key)
	if !v.Set {
		return 0
	}
	digits := trim(v.Text)
	if n := len(digits) - 1; n > 0 && strings.ContainsRune("fFdD", rune(digits[n])) {
		digits = digits[:n]
	}
	f, err := strconv.ParseFloat(digits, 64)
	if err != nil || strings.Trim(digits, "0123456789+-.eE") != "" {
		r.reject(v, trim(v.Text), "a number")
		return 0
	}
	return f
}

var durationUnits = []struct {
	suffix string
	unit   time.Duration
}{
	{"ns", time.Nanosecond}, {"us", time.Microsecond}, {"ms", time.Millisecond},
	{"s", time.Second}, {"m", time.Minute}, {"h", time.Hour}, {"d", 24 * time.Hour},
}

// Duration reads a whole number with a suffix ns, us, ms, s, m, h or d. A bare
// number is in unit. One too large for a Duration is the largest there is.
func (r *Reader) Duration(key string, unit time.Duration) time.Duration {
	v := r.Value(key)
	if !v.Set {
		return 0
	}
	digits := strings.ToLower(trim(v.Text))
	for _, u := range durationUnits {
		if number, ok := strings.CutSuffix(digits, u.suffix); ok {
			digits, unit = number, u.unit
			break
		}
	}
	n, err := strconv.ParseInt(digits, 10, 64)
	switch {
	case err != nil:
		r.reject(v, trim(v.Text), "a duration such as 500ms, 30s or 2m")
		return 0
	case n > math.MaxInt64/int64(unit):
		return math.MaxInt64
	case n < math.MinInt64/int64(unit):
		return math.MinInt64
	}
	return time.Duration(n) * unit
}
