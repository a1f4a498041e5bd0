package config

import (
	"maps"
	"path/filepath"
)

// clientFlagVariables are zkCli.sh's, in the order in which they reach the JVM.
var clientFlagVariables = []string{"JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "CLIENT_JVMFLAGS", "JVMFLAGS", "_JAVA_OPTIONS"}

// ClientProperties returns the system properties that zkCli.sh would give its
// client, and over them those in file, its -client-configuration. zooCfg, beside
// which the scripts that set JVM flags may be, and file may be empty.
func ClientProperties(zooCfg, file string, environ []string) (map[string]string, error) {
	var dir string
	if zooCfg != "" {
		dir = filepath.Dir(zooCfg)
	}
	properties, err := jvmFlags(clientFlagVariables, dir, environ)
	if err != nil || file == "" {
		return properties, err
	}
	values, err := readProperties(file)
	maps.Copy(properties, values)
	return properties, err
}
