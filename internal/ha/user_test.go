package ha

import (
	"os/exec"
	"strings"
	"testing"
)

func TestUserName(t *testing.T) {
	id, err := exec.Command("id", "-un").Output()
	if err != nil {
		t.Fatal(err)
	}
	for variable, want := range map[string]string{"hdfs": "hdfs", "": strings.TrimSpace(string(id))} {
		t.Setenv("HADOOP_USER_NAME", variable)
		if got, err := UserName(); got != want || err != nil {
			t.Errorf("with HADOOP_USER_NAME=%q: got %q, %v; want %q", variable, got, err, want)
		}
	}
}
