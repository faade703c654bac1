package address

import (
	"strings"
	"testing"
)

func TestFind(t *testing.T) {
	t.Parallel()
	for body, want := range map[string]Command{
		"/factory":                      {},
		"  /FACTORY: run\t--gated ":     {Words: "run\t--gated"},
		"Why?\r\n/factory steer a\r\nb": {Words: "steer a\nb", Before: "Why?"},
		"@Bot, rename it":               {Words: "rename it", Mention: true},
		"/factory revise\n> this error": {Words: "revise\n> this error"},

		"/factory approve\n\nOn Monday, Bot\n<bot@example.com> wrote:\n\n> A gate": {Words: "approve"},
	} {
		if got, found := Find(body, "bot"); !found || got != want {
			t.Errorf("%q has %+v (%t), want %+v", body, got, found, want)
		}
	}
}

func TestWhatIsNoCommand(t *testing.T) {
	t.Parallel()
	for _, body := range []string{
		"", "/factory-reset", "/factory/main.go", "Say /factory run", "> /factory run", "- /factory run", "# /factory run",
		"`/factory run`", "```\n/factory run\n```", "    /factory run", "<!--\n/factory run\n-->", "@bot2 run", "@bot/team run",
	} {
		if got, found := Find(body, "bot"); found {
			t.Errorf("%q has %+v", body, got)
		}
	}
	if got, found := Find("@ run\n@bot run", ""); found {
		t.Errorf("without an account, a mention is %+v", got)
	}
}

func FuzzFind(f *testing.F) {
	for _, seed := range []string{
		"/factory run", "Hi\r\n\r\n@Bot: stop", "```\n/factory cancel\n```", "<!--\n/factory approve\n-->", "a\r/factory help",
		"/factory steer this\n\nOn Monday, Ann wrote:\n> /factory cancel", "\ufeff\u00a0/factory", "- a\n\n  /factory run",
		"```\n/factory cancel\r```\rThat is code.",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, body string) {
		lines := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(body)
		c, found := Find(body, "bot")
		if same, foundSame := Find(lines, "bot"); found != foundSame || c.Mention != same.Mention {
			t.Errorf("it finds %+v, but %+v with other ends of lines", c, same)
		}
		if c, found := Find(body, ""); found && (c.Mention || !strings.Contains(strings.ToLower(body), prefix)) {
			t.Errorf("it finds an address that is not there: %+v", c)
		}
		if c, found := Find("> "+strings.ReplaceAll(lines, "\n", "\n> "), "bot"); found {
			t.Errorf("it obeys a quotation: %+v", c)
		}
	})
}
