//go:build realprime

package realprime

import (
	"fmt"
	"strings"
	"testing"

	"feature-factory/prime/github/ghtest"
)

func TestRealIdentityCheckGoesToTheServer(t *testing.T) {
	const token = "simulated-token-of-the-server"
	gh := ghtest.Start(t, "simulated-bot")
	r := idleRealRig(t)
	r.confine("off") // A confined run's gh talks only to its warden.
	r.WriteEnvFile(r.NameOrigin("https://git.example/example/shop.git"))
	r.Env = append(r.Env, "GH_HOST=git.example", "GH_ENTERPRISE_TOKEN="+token)
	r.serveReal()
	r.begin("")

	check := fmt.Sprintf(`test -n "$GH_TOKEN" && env %s gh api --method GET /user --jq .login`, strings.Join(gh.Env, " "))
	r.python(fmt.Sprintf("import subprocess; print('login=' + subprocess.getoutput(%q))", check))
	if sent := gh.Sent(); sent != "git.example "+token || !strings.Contains(fmt.Sprint(r.call.messages), "login=simulated-bot") {
		t.Errorf("gh sent %q, and the model read: %v", sent, r.call.messages)
	}
}
