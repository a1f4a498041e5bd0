package ha

import (
	"fmt"
	"os"
	"os/user"
)

// UserName returns who we are under simple authentication, by Hadoop's rule:
// HADOOP_USER_NAME, else the operating system's user.
func UserName() (string, error) {
	if name := os.Getenv("HADOOP_USER_NAME"); name != "" {
		return name, nil
	}
	current, err := user.Current()
	if err != nil {
		return "", fmt.Errorf("uid %d has no user name; set HADOOP_USER_NAME: %w", os.Getuid(), err)
	}
	return current.Username, nil
}
