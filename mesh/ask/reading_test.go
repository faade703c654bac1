package ask

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"feature-factory/prime/desk"
	"feature-factory/prime/refusal"
)

func TestOnlyCommandsReachTheDesk(t *testing.T) {
	t.Parallel()
	for text, want := range map[string][]string{
		"cancel #42":        {"cancel #42"},
		"thanks":            {"status"},
		"cancel #42 maybe":  {"status #42"},
		"cancel #404 maybe": {"status #404", "status"},
		"--gatd Add tags":   {"help"},
	} {
		var got []string
		r := read(text)
		_, err := r.Submit(func(c desk.Command) (desk.Reply, error) {
			got = append(got, strings.TrimSpace(string(c.Verb)+" "+c.Run))
			if c.Run == "#404" {
				return desk.Reply{}, refusal.New("there is no such run")
			}
			return desk.Reply{}, nil
		})
		if !slices.Equal(got, want) || refusal.Is(err) != (r.Refusal != "") {
			t.Errorf("%q gives the desk %q, want %q; the error is %v", text, got, want, err)
		}
	}
}

func TestASenderWhoMayNotAskLearnsNothingElse(t *testing.T) {
	t.Parallel()
	barred := refusal.New("you may not ask")
	for _, text := range []string{"status", "thanks", "cancel #42 maybe", "--gatd Add tags"} {
		_, err := read(text).Submit(func(desk.Command) (desk.Reply, error) { return desk.Reply{}, barred })
		if !errors.Is(err, barred) {
			t.Errorf("%q gets %v", text, err)
		}
	}
}
