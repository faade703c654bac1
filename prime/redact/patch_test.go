package redact

import (
	"cmp"
	"strings"
	"testing"
)

func TestAKeyIsHiddenHoweverItIsWritten(t *testing.T) {
	const heading = "-----BEGIN PRIVATE KEY-----"
	const ending = "-----END PRIVATE KEY-----"
	line := strings.Repeat("MIIEvFake/+0", 5)
	for name, parts := range map[string][2]string{
		"a file":    {"\n", "\n"},
		"CRLF":      {"\r\n", "\r\n"},
		"JSON":      {`\n`, `\n`},
		"one line":  {" ", " "},
		"YAML":      {"\n    ", "\n    "},
		"deleted":   {"\n-", "\n-"},
		"added":     {"\n+", "\n+"},
		"numbered":  {"\n  2\t", "\n  3\t"},
		"strings":   {`\n" +` + "\n\t\"", `\n" +` + "\n\t\""},
		"encrypted": {"\nProc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,00\n\n", "\n"},
	} {
		key := heading + parts[0] + line + parts[1] + line
		for _, text := range []string{key, key + parts[1] + ending + " and on"} {
			got := Secrets(nil).Hide(text)
			keepsEnding := strings.HasSuffix(text, "on") == strings.HasSuffix(got, ending+" and on")
			if strings.Contains(got, "MIIE") || !keepsEnding {
				t.Errorf("%s: %q", name, got)
			}
		}
	}
}

func TestAKeyWithEscapedSlashesIsHidden(t *testing.T) {
	line := strings.Repeat(`MIIEvFake\/+0`, 5)
	text := `{"key":"-----BEGIN PRIVATE KEY-----\n` + line + `\n` + line + `\nMIIE\n-----END PRIVATE KEY-----"}`
	if got := Secrets(nil).Hide(text); strings.Contains(got, "MIIE") {
		t.Error(got)
	}
}

func TestCodeThatNamesAKeysHeadingStaysWhole(t *testing.T) {
	const patch = "@@ -0,0 +1,3 @@\n+const heading = \"-----BEGIN PRIVATE KEY-----\"\n+func init() { deleteEverything() }\n" +
		"+load(\"src/main/java/com/example/shop/security/PemKeyLoader.pem\")\n" +
		"+// See https://github.com/example/shop/commit/9eb594a3c61349c6d419fcab0a02bb638fb01b3d\n" +
		"+// -----BEGIN RSA PRIVATE KEY-----\n+func more() {}\ndiff --git a/b.txt b/b.txt\n"
	if got := Secrets(nil).HidePatch(patch); got != patch {
		t.Errorf("got %q", got)
	}
}

func TestAKeyIsHiddenWithoutItsHeading(t *testing.T) {
	old, fresh := strings.Repeat("MIIEvOld0/+a", 5), strings.Repeat("MIIEvNew0/+b", 5)
	const hash = "+integrity: sha512-0123456789abcdefABCDEF0123456789abcdefABCDEF0123456789\n"
	replaced := "diff --git a/k b/k\n@@ -1,3 +1,3 @@\n -----BEGIN PRIVATE KEY-----\n-" + old + "\n+" + fresh +
		"\n -----END PRIVATE KEY-----\ndiff --git a/l b/l\n" + hash
	got := Secrets(nil).HidePatch(replaced)
	if !strings.Contains(got, "\n-[redacted]\n+[redacted]\n") || !strings.HasSuffix(got, hash) {
		t.Errorf("a key that is replaced: %q", got)
	}
	if got := Secrets(nil).Hide("…" + old + "\n-----END PRIVATE KEY-----\nFAIL"); strings.Contains(got, "MIIE") {
		t.Errorf("the end of a key: %q", got)
	}
	hunk := "@@ -3,3 +3,4 @@ " + old + "\n -----END PRIVATE KEY-----\n+more\n"
	if got := Secrets(nil).HidePatch(hunk); strings.Contains(got, "MIIE") {
		t.Errorf("the heading of a hunk: %q", got)
	}
	given := From([]string{"SIGNING_KEY=-----BEGIN PRIVATE KEY-----\n" + old + "\n" + fresh + "\n-----END PRIVATE KEY-----"})
	if got := given.Hide("got " + fresh); got != "got [redacted]" {
		t.Errorf("one line of a key that the run was given: %q", got)
	}
}

func TestInAPatchACredentialEndsWhereCodeMayBegin(t *testing.T) {
	for line, want := range map[string]string{
		"+const u='https://a:';run(process.env);//@example.com": "",
		"+fetch('https://api.example.com:'+port+'/users/@me')":  "",
		"+curl https://example.com/?token=abc123;./other.sh":    "+curl https://example.com/?token=[redacted];./other.sh",
		"+db = open('postgres://shop:s3cr$t@db/shop')":          "+db = open('postgres://[redacted]@db/shop')",
	} {
		if got := Secrets(nil).HidePatch(line); got != cmp.Or(want, line) {
			t.Errorf("%s became %s", line, got)
		}
	}
}

// Whatever is around a token in a patch, it is hidden, and no line comes to pass for another kind.
func FuzzHidePatch(f *testing.F) {
	f.Add("@@ -1 +1 @@\n-a\n", "\n b\n")
	f.Add("diff --git a/k b/k\n+-----BEGIN PRIVATE KEY-----\n+MIIE\n", "\n+x = 'https://a:b@c'\n")
	const token = "Xk9mQ2pLw84hZt61vBn3Rc7y"
	secrets := From([]string{"STRIPE_KEY=" + token})
	f.Fuzz(func(t *testing.T, before, after string) {
		patch := before + "\n+key = " + token + " " + after
		got := secrets.HidePatch(patch)
		gained := func(mark string) bool { return strings.Count(got, "\n"+mark) > strings.Count(patch, "\n"+mark) }
		if strings.Contains(got, token) || gained("+") || gained("-") {
			t.Errorf("%q became %q", patch, got)
		}
	})
}

func TestHidingKeepsEveryLineOfAPatch(t *testing.T) {
	body := strings.Repeat("MIIEvFake/+0", 5)
	patch := "@@ -0,0 +1,7 @@\n+-----BEGIN PRIVATE KEY-----\n+" + body + "\n+MIIE\n" +
		"+-----END PRIVATE KEY-----\n+x = first\n+second\n+last\n"
	const want = "@@ -0,0 +1,7 @@\n+[redacted]\n+[redacted]\n+[redacted]\n" +
		"+-----END PRIVATE KEY-----\n+x = [redacted]\n+[redacted]\n+last\n"
	if got := Of("first\nsecond").HidePatch(patch); got != want {
		t.Errorf("got %q", got)
	}
}
