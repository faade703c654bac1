package factory

import "testing"

func TestEachVersionJudgesTheConfigByItsOwnRules(t *testing.T) {
	t.Parallel()
	const (
		current = `{"resolve": "true", "verify": "true"`
		early   = current + `, "publish": "true", "publishing_identity": "bot"`
	)
	for _, c := range []struct{ version, config, want string }{
		{"0.7.2", early + `}`, ""},
		{"0.7.2", current + `}`, `needs the entry "publish"`},
		{"0.7.2", current + `, "publish": "true"}`, `needs the entry "publishing_identity"`},
		{"0.7.2", current + `, "publish": "true", "publishing_identity": "YOUR LOGIN"}`, `must be "bot"`},
		{"0.7.2", early + `, "verify_scope": "all"}`, `has no entry "verify_scope"`},
		{"0.8.0", early + `}`, `has no entry "publishing_identity"`},
		{"0.10.4", current + `, "max_retries": 2}`, `has no entry "max_retries"`},
		{"0.10.5", current + `, "max_retries": 2}`, ""},
		{"0.14.3", current + `, "verify_unavailable_exit": 75, "pr_draft": false}`, ""},
		{"0.14.3", current + `, "pr_draft": "false"}`, "must be true or false"},
		{"0.14.3", current + `, "verify_timeout_ms": 0.5}`, "must be a whole number"},
		{"0.14.3", current + `, "bootstrap_timeout_ms": 5}`, `without "bootstrap"`},
		{"0.14.3", current + `, "boostrap": "make"}`, `has no entry "boostrap"`},
		{"0.15.0", current + `, "novelty": 1}`, ""},
		{"0.14.3", current, "unexpected end"},
		{"", early + `}`, ""},
		{"", current + `}`, ""},
	} {
		t.Run(c.version+c.config, func(t *testing.T) {
			wantRefusal(t, CLI{Version: c.version}.checkConfigText([]byte(c.config), "bot"), c.want)
		})
	}
}
