package setup

import (
	"fmt"
	"strings"
	"testing"
)

const shellFile = ".local/state/feature-factory/shell.json"

func TestSetupSavesTheShellAndNoPassword(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.env["HTTPS_PROXY"] = "http://me:s3cret@proxy.invalid"
	m.env["NODE_EXTRA_CA_CERTS"] = "/etc/corp.pem"
	out := m.setup()
	m.contains(out, "this shell's NODE_EXTRA_CA_CERTS, PATH", "put HTTPS_PROXY in "+m.home+"/"+envFile)
	m.contains(m.snapshot(m.home)[shellFile], "-rw------- ", m.env["PATH"], "/etc/corp.pem")
	if all := fmt.Sprint(out, m.snapshot(m.home)); strings.Contains(all, "s3cret") {
		t.Errorf("the password was written:\n%s", all)
	}

	m.write(envFile, "HTTPS_PROXY="+m.env["HTTPS_PROXY"])
	if out := m.setup(); !strings.Contains(out, "Nothing to change.") || strings.Contains(out, "HTTPS_PROXY") {
		t.Errorf("with the proxy in the env file:\n%s", out)
	}

	m.write(shellFile, "damaged")
	m.env["PATH"] = "/nvm/v24/bin"
	m.setup()
	m.contains(m.read(shellFile), "/nvm/v24/bin")
	m.undo()
	for name := range m.snapshot(m.home) {
		if strings.HasPrefix(name, shellFile) {
			t.Errorf("undo left %s", name)
		}
	}
}
