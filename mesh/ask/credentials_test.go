package ask

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestAMessageReadsAsItWouldWithoutItsCredentials(t *testing.T) {
	t.Parallel()
	const issue = "github.com/example/shop/issues/78"
	links := []string{"https://me:TO,KEN@" + issue, "https://TOKEN@" + issue, "https://" + issue + "?token=TOKEN"}
	for _, form := range []string{
		"URL", "Please build <URL|#78> and #79", "Add a link to URL in the footer", "status URL",
		"steer 42 see URL", "resume 42 see URL", "changes: follow URL", "--max-turns URL 42", "what about URL ?",
	} {
		clean := strings.ReplaceAll(form, "URL", "https://"+issue)
		for _, link := range links {
			text := strings.ReplaceAll(form, "URL", link)
			want, got := Read(clean, program), Read(text, program)
			if diff := cmp.Diff(want.Reading, got.Reading) + cmp.Diff(want.BareAnswer(), got.BareAnswer()); diff != "" {
				t.Errorf("%s:\n%s", text, diff)
			}
		}
	}
}
