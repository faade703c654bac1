package factory

import (
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"
	"testing"
)

func TestAskingOriginLeavesAUsersHelperNoOtherHostsToken(t *testing.T) {
	t.Parallel()
	passwords := make(chan string, 8)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, ok := r.BasicAuth(); ok {
			passwords <- password
		}
		w.Header().Set("WWW-Authenticate", `Basic realm="git"`)
		w.WriteHeader(http.StatusUnauthorized)
	}))
	defer server.Close()
	c := checkout(t, "git remote set-url origin "+server.URL+"/acme/shop")
	helper := `!echo username=me; echo password=own$GH_TOKEN$GH_ENTERPRISE_TOKEN; :`
	if err := exec.Command("git", "-C", c.Root, "config", "credential.helper", helper).Run(); err != nil {
		t.Fatal(err)
	}
	env := []string{"PATH=" + os.Getenv("PATH"), "GH_TOKEN=-public", "GH_ENTERPRISE_TOKEN=-server"}
	for host, want := range map[string]string{"git.example": "own", "127.0.0.1": "own-server"} {
		c.queryOrigin(t.Context(), slices.Concat(env, []string{"GH_HOST=" + host}), "HEAD")
		if len(passwords) != 1 {
			t.Fatalf("with GH_HOST=%s origin got %d passwords", host, len(passwords))
		}
		if got := <-passwords; got != want {
			t.Errorf("with GH_HOST=%s origin got %q, want %q", host, got, want)
		}
	}
}
