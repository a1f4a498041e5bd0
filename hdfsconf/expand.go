package hdfsconf

import (
	"os"
	"os/user"
	"slices"
	"strings"
)

const (
	maxSubstitutions = 20 // Hadoop's limit: the twentieth is an error
	maxValueBytes    = 64 << 10
)

// unboundVariable in an expanded value shows that a variable is missing from the environment.
const unboundVariable = "${env."

// expand replaces references from the left, innermost first. An unbound one
// ends the work, and one that refers to itself undoes it.
func (c *Config) expand(v Value) (Value, error) {
	if len(v.Text) > maxValueBytes {
		return v, v.errorf("the value is longer than the limit of %d KiB", maxValueBytes>>10)
	}
	out := v
	for range maxSubstitutions {
		start, end := findReference(out.Text)
		if start < 0 {
			return out, nil
		}
		reference := out.Text[start:end]
		bound := c.variable(reference[2 : len(reference)-1])
		if !bound.Set {
			return out, nil
		}
		if strings.Contains(bound.Text, reference) {
			return v, nil
		}
		if len(out.Text)-len(reference)+len(bound.Text) > maxValueBytes {
			return v, v.errorf("its variables expand past the limit of %d KiB", maxValueBytes>>10)
		}
		out.Text = out.Text[:start] + bound.Text + out.Text[end:]
		out.secret = out.secret || bound.secret
	}
	return v, v.errorf("it needs %d or more ${...} substitutions; look for keys that refer to each other", maxSubstitutions)
}

// findReference locates the first ${name} whose name holds no space or $.
func findReference(s string) (start, end int) {
	for from := 0; ; {
		i := strings.Index(s[from:], "${")
		if i < 0 {
			return -1, -1
		}
		name := from + i + 2
		n := strings.IndexAny(s[name:], "} $")
		if n < 0 {
			return -1, -1
		}
		if n > 0 && s[name+n] == '}' {
			return name - 2, name + n + 1
		}
		from = name + n
	}
}

// variable looks in the environment or the system properties, then in the keys.
func (c *Config) variable(name string) Value {
	if spec, ok := strings.CutPrefix(name, "env."); ok && spec != "" {
		env, fallback, hasFallback := strings.Cut(spec, "-")
		orEmpty := false
		if hasFallback {
			env, orEmpty = strings.CutSuffix(env, ":")
		}
		text, set := c.lookupEnv(env)
		if hasFallback && (!set || orEmpty && text == "") {
			text, set = fallback, true
		}
		if set {
			return newValue(env, text, Origin{})
		}
	} else if v, ok := c.properties[name]; ok {
		return v
	} else if text := c.builtinProperty(name); text != "" {
		return newValue(name, text, Origin{})
	}
	return c.raw(name)
}

// builtinProperty gives what the JVM, or Hadoop's launcher, would define.
func (c *Config) builtinProperty(name string) string {
	switch name {
	case "user.name", "user.home":
		u, err := user.Current()
		if err != nil {
			return "?" // as the JVM has it
		}
		if name == "user.home" {
			return u.HomeDir
		}
		return u.Username
	case "user.dir":
		dir, _ := os.Getwd()
		return dir
	case "java.io.tmpdir":
		return "/tmp"
	case "file.separator":
		return "/"
	case "path.separator":
		return ":"
	case "line.separator":
		return "\n"
	case "java.home":
		return c.getenv("JAVA_HOME")
	case "hadoop.home.dir":
		return c.getenv("HADOOP_HOME")
	case "hadoop.log.dir":
		return c.getenv("HADOOP_LOG_DIR")
	}
	return ""
}

// sharedOptions reach every program's JVM, in this order and before its own variables.
var sharedOptions = []string{"JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "HADOOP_OPTS"}

// jvmOptions collects the -Dname=value words that the JVM of a program would
// get, from Hadoop's launcher or from the variables that it reads itself.
func (l *loaded) jvmOptions(program Program) map[string]Value {
	own := strings.ToUpper(string(program)) + "_OPTS"
	variables := append(slices.Clone(sharedOptions), "HADOOP_"+own, "HDFS_"+own)
	if program == HAAdmin {
		variables = append(variables, "HADOOP_CLIENT_OPTS")
	}
	properties := map[string]Value{}
	for _, variable := range append(variables, "_JAVA_OPTIONS") {
		for word := range strings.FieldsSeq(l.getenv(variable)) {
			if strings.Contains(variable, "JAVA_") { // the JVM removes quotes, and the launcher does not
				word = strings.NewReplacer(`"`, "", "'", "").Replace(word)
			}
			if define, ok := strings.CutPrefix(word, "-D"); ok {
				name, text, _ := strings.Cut(define, "=")
				properties[name] = newValue(name, text, Origin{File: variable})
			}
		}
	}
	return properties
}

// systemProperties returns them as Java's libraries see them.
func (l *loaded) systemProperties() map[string]string {
	properties := map[string]string{}
	for name, v := range l.properties {
		properties[name] = v.Text
	}
	return properties
}
