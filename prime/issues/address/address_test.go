package address

import "testing"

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
