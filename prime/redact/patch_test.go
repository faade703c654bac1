package redact

import (
	"strings"
	"testing"
)

func TestAKeyIsHiddenHoweverItIsWritten(t *testing.T) {
	const heading, ending = "-----BEGIN PRIVATE KEY-----", "-----END PRIVATE KEY-----"
	line := strings.Repeat("MIIEvFake/+0", 5)
	for name, parts := range map[string][2]string{
		"a file": {"\n", "\n"}, "CRLF": {"\r\n", "\r\n"}, "JSON": {`\n`, `\n`}, "one line": {" ", " "}, "YAML": {"\n    ", "\n    "},
		"deleted": {"\n-", "\n-"}, "added": {"\n+", "\n+"}, "numbered": {"\n  2\t", "\n  3\t"}, "strings": {`\n" +` + "\n\t\"", `\n" +` + "\n\t\""},
		"encrypted": {"\nProc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,00\n\n", "\n"},
	} {
		key := heading + parts[0] + line + parts[1] + line
		for _, text := range []string{key, key + parts[1] + ending + " and on"} {
			if got := Secrets(nil).Hide(text); strings.Contains(got, "MIIE") || strings.HasSuffix(text, "on") != strings.HasSuffix(got, ending+" and on") {
				t.Errorf("%s: %q", name, got)
			}
		}
	}
}

func TestCodeThatNamesAKeysHeadingStaysWhole(t *testing.T) {
	const patch = "@@ -0,0 +1,3 @@\n+const heading = \"-----BEGIN PRIVATE KEY-----\"\n+func init() { deleteEverything() }\n" +
		"+// -----BEGIN RSA PRIVATE KEY-----\n+func more() {}\ndiff --git a/b.txt b/b.txt\n"
	if got := Secrets(nil).HidePatch(patch); got != patch {
		t.Errorf("got %q", got)
	}
}
