//go:build realprime

package realprime

import (
	"encoding/json"
	"maps"
	"path/filepath"
	"strings"
	"testing"

	"feature-factory/cmd/feature-factory/e2e/rig"
	"feature-factory/prime/factory"
)

const initRun = "factory init shop-1 --branch feature/shop-1 --pr-base main --mode autonomous"

// commitConfig commits and pushes a .factory.json.
func (r *realRig) commitConfig(text string) {
	r.TB.Helper()
	r.WriteFile(filepath.Join(r.Repo, ".factory.json"), text)
	r.inRepo("git add .factory.json && git commit -qm Configure && git push -q")
}

// printedConfig returns the .factory.json that setup prints, with the login filled in.
func (r *realRig) printedConfig() string {
	r.TB.Helper()
	r.Configure("skills: " + r.real.Skill)
	printed := rig.Match(r.TB, r.Output("setup", "--dry-run"), `(?s)filled in:\s+(\{.*\n  \})`)
	return strings.Replace(printed, "YOUR TOKEN'S LOGIN", factory.Getenv(r.Env, "FACTORY_PUBLISHING_IDENTITY"), 1)
}

func TestRealFactoryAgreesWithTheCheckOfItsConfig(t *testing.T) {
	needFactoryCLI(t)
	t.Parallel()
	type entries = map[string]any
	for name, changes := range map[string]entries{
		"as setup prints it": {},
		"every early option": {"pr_draft": false, "bootstrap": "true", "bootstrap_timeout_ms": 9000, "verify_timeout_ms": 1},
		"no identity":        {"publishing_identity": nil},
		"an identity":        {"publishing_identity": "simulated-bot"},
		"a blank command":    {"verify": " "},
		"a typo":             {"boostrap": "true"},
		"a later key":        {"max_retries": 2},
		"a quoted boolean":   {"pr_draft": "false"},
		"a fraction":         {"verify_timeout_ms": 1.5},
		"an idle timeout":    {"bootstrap_timeout_ms": 9000},
	} {
		t.Run(name, func(t *testing.T) {
			r := idleRealRig(t)
			var config entries
			rig.Must(t, json.Unmarshal([]byte(r.printedConfig()), &config))
			maps.Copy(config, changes)
			maps.DeleteFunc(config, func(_ string, value any) bool { return value == nil })
			text, err := json.Marshal(config)
			rig.Must(t, err)
			r.commitConfig(string(text))
			ours := factory.FindCLI(r.real.Skill).CheckConfig(r.Repo, "simulated-bot")
			out, theirs := r.shell(initRun)
			if (ours == nil) != (theirs == nil) || len(changes) == 0 && theirs != nil {
				t.Errorf("the check says: %v\nthe feature skill's CLI says: %v\n%s", ours, theirs, out)
			}
		})
	}
}

func TestRealRunWaitsForAConfigThatItsSkillAccepts(t *testing.T) {
	needFactoryCLI(t)
	r := idleRealRig(t)
	r.replaceGH()
	good := r.printedConfig()
	r.commitConfig(strings.Replace(good, "{", `{"boostrap": "true",`, 1))
	const cause = `version \S+ of the feature skill cannot work with the .factory.json: that version has no entry "boostrap"`
	r.Configure("skills: " + r.real.Skill + "\nprime: " + r.real.Exe)
	report, _ := r.Command("doctor").CombinedOutput() // It fails.
	rig.Match(t, strings.Join(strings.Fields(string(report)), " "), cause)

	r.serveReal()
	r.ask(realIdea)
	rig.AwaitText(t, r.asker, heldNotify+"in shop, "+cause)
	r.wantNoOtherCalls()

	r.commitConfig(good)
	r.expect(realIdea)
	r.drive("start()")
}
