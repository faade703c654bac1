package peer

import (
	"encoding/json"
	"testing"

	"github.com/google/go-cmp/cmp"

	"feature-factory/mesh/ask"
	"feature-factory/prime/desk"
	"feature-factory/prime/run"
)

func TestAPreparedReadingLoadsInItsOldFormAndItsOwn(t *testing.T) {
	t.Parallel()
	for stored, want := range map[string]ask.Reading{
		`{"Verb":"start","Run":"","Text":"Add tags","Why":""}`: {Command: desk.Command{Verb: desk.Start, Text: "Add tags"}},
		`{"Verb":"refused","Why":"there is no request."}`:      {Refusal: "there is no request."},
		`{"Verb":"nothing","Run":"#42"}`:                       {Remark: ask.Remark{Kind: ask.Unsure, Run: "#42"}},
		`{"Verb":"nothing","Options":{"again":true},"Finding":{"kind":"run-word"}}`: {
			Remark: ask.Remark{Kind: ask.RunWord, Options: run.Options{Again: true}},
		},
		`{"Verb":"nothing","Run":"3","Gate":"brief","Text":"x","Finding":{"kind":"inexact","meant":"approve","title":"X"}}`: {
			Remark: ask.Remark{Kind: ask.Inexact, Meant: desk.Approve, Run: "3", Gate: "brief", Text: "x", Title: "X"},
		},
	} {
		data := []byte(`{"id":"broadcast-1","prepared":` + stored + `}`)
		for _, form := range []string{"old", "own"} {
			var in inbound
			err := json.Unmarshal(data, &in)
			if err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(want, in.read("feature-factory").Reading); diff != "" {
				t.Errorf("%s, in its %s form (-want +got):\n%s", stored, form, diff)
			}
			data, err = json.Marshal(&in)
			if err != nil {
				t.Fatal(err)
			}
		}
	}
}
