package redact

import (
	"encoding/base64"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// adding returns the patch that makes a file.
func adding(file, content string) string {
	return "diff --git a/" + file + " b/" + file + "\n--- /dev/null\n+++ b/" + file + "\n@@ -0,0 +1 @@\n+" +
		strings.ReplaceAll(content, "\n", "\n+") + "\n"
}

var weakPasswords = Of("example", "postgres", "password", "orders", "hunter22", "123456", "123456789", "billing").
	Public("/src/billing")

func TestCodeThatHoldsNoSecretIsShownAsItIs(t *testing.T) {
	t.Parallel()
	for file, lines := range map[string][]string{
		"example/orders.go": {
			`db, err := sql.Open("postgres", dsn)`, "// For example, postgres has no such type.", "for _, o := range orders {",
			`log.Print("found", orders)`, "user := User{Password: password}", `const digits = "0123456789"`, "limit := 123456",
			`name := "billing"`, "postgresClient.Close()", `fmt.Sprintf("https://api.example.com/?token=%d", n)`,
			`const heading = "-----BEGIN PRIVATE KEY-----"` +
				"\nfunc TestReadsAnEncryptedRSAPrivateKeyFromThePemFileOnDisk(t *testing.T) {",
			"github_pat_expiry_notification_days := highs_calculateMovingAverage()",
		},
		"compose.yaml": {"  postgres:", "    image: postgres:16", "POSTGRES_USER: postgres",
			"- postgres_data:/var/lib/postgresql"},
		"login.html": {`<input type="password" name="password">`, `<div class="sk-fading-circle-container">`},
		"README.md": {
			"An example follows.", "Set it to postgres://user:secret@localhost/shop.",
			"Authorization: Bearer YOUR_ACCESS_TOKEN_HERE",
			"SLACK_TOKEN=xoxb-your-bot-token", "curl https://example.com/?api_key=YOUR_API_KEY",
		},
		"api.ts":    {"fetch(`https://example.com/?token=${token}`)"},
		"deploy.sh": {`curl "https://$user:$pass@example.com/?token=$token"`},
		"api.py":    {`url = "https://example.com/?token=%(token)s" % locals()`, "connect(password=password)"},
	} {
		for _, line := range lines {
			if got := weakPasswords.HidePatch(adding(file, line)); got != adding(file, line) {
				t.Errorf("%s became\n%s", line, got)
			}
		}
	}
}

func TestAWeakSecretIsHiddenInCodeWhereItCouldBeOne(t *testing.T) {
	t.Parallel()
	for file, lines := range map[string][]string{
		"db.go": {
			`password := "‹postgres›"`, `Config{User: "postgres", Password: "‹postgres›"}`,
			`connect("shop", "‹orders›")`,
			"// Log in with ‹orders›.", "use(‹hunter22›)", `pin := "‹123456789›"`,
			`dsn := "postgres://shop:‹example›@db/shop"`,
		},
		"compose.yaml": {"POSTGRES_PASSWORD: ‹postgres›", "- DB_PASS=${DB_PASS:-‹example›}",
			`"password": "‹password›"`, "secret: ‹billing›"},
		"setup.sh": {"mysql -p‹example› example", "psql --password ‹postgres›",
			"curl -u admin:‹orders› localhost", "echo x‹hunter22›x"},
		"init.sql": {"CREATE ROLE postgres PASSWORD '‹postgres›';"},
		"leak.txt": {"‹orders›", "‹hunter22›"},
	} {
		for _, line := range lines {
			start, rest, _ := strings.Cut(line, "‹")
			secret, end, _ := strings.Cut(rest, "›")
			if got := weakPasswords.HidePatch(adding(file, start+secret+end)); got != adding(file, start+Hidden+end) {
				t.Errorf("%s became\n%s", line, got)
			}
		}
	}
}

func TestAWordInProseIsNotTakenApart(t *testing.T) {
	t.Parallel()
	for _, text := range []string{"two examples and a counterexample", "postgresql, postgres_data, postgres://db/shop",
		"0123456789", "[redacted]"} {
		if got := weakPasswords.With(Of("redacted")).Hide(text); got != text {
			t.Errorf("%q became %q", text, got)
		}
	}
	for _, text := range []string{"\x1b[1;31mexample\x1b[0m", "pw%3Dexample", `a\texample`, "pin123456"} {
		if got := weakPasswords.Hide(text); !strings.Contains(got, Hidden) {
			t.Errorf("%q became %q", text, got)
		}
	}
}

func TestNoPasswordAltersAPatchOfThisProject(t *testing.T) {
	t.Parallel()
	files, err := filepath.Glob("../supervisor/*.go")
	if err != nil || len(files) == 0 {
		t.Fatal("found no source", err)
	}
	secrets := Of("letmein", "qwerty", "monkey", "dragon", "example", "postgres", "password",
		"secret", "changeme", "service", "123456")
	for _, file := range files {
		if strings.HasSuffix(file, "_test.go") { // Tests have passwords in them on purpose.
			continue
		}
		source, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		if patch := adding(filepath.Base(file), string(source)); secrets.HidePatch(patch) != patch {
			t.Errorf("%s is altered", file)
		}
	}
}

func TestNoRandomTokenPassesForWords(t *testing.T) {
	t.Parallel()
	random := rand.NewChaCha8([32]byte{1})
	data := make([]byte, 48)
	tokens := 20_000
	if testing.Short() {
		tokens = 2000
	}
	for range tokens {
		_, _ = random.Read(data) // It never fails.
		short := base64.RawURLEncoding.EncodeToString(data[:15])
		for _, text := range []string{"glpat-" + short, "Bearer " + short,
			keyMark + " " + base64.StdEncoding.EncodeToString(data)} {
			if got := Secrets(nil).Hide(text); !strings.Contains(got, Hidden) {
				t.Fatalf("%q is not hidden", text)
			}
		}
	}
}
