package machines_test

import (
	"context"
	"encoding/json"
	"testing"
	"time"

	"feature-factory/prime/machines"
)

type note struct {
	Text  string
	Given time.Duration
}

func (n *note) Shift(by time.Duration) { n.Given += by }

// FuzzHandle checks that a letter is carried out only if all of it can be read, and then by its recipient's clock.
func FuzzHandle(f *testing.F) {
	f.Add([]byte(`{"Text": "Hurry", "Given": 5}`), int64(-time.Hour))
	f.Add([]byte(`{"Text": "Hurry", "Given": "soon"}`), int64(0))
	f.Add([]byte(`null`), int64(1))
	f.Fuzz(func(t *testing.T, body []byte, skew int64) {
		var sent note
		unreadable := json.Unmarshal(body, &sent) != nil
		handlers := machines.Handlers{}
		machines.Call[note, note]("note").Handle(handlers, func(_ context.Context, got note) (note, error) {
			if unreadable || got != (note{sent.Text, sent.Given + time.Duration(skew)}) {
				t.Errorf("%q was carried out as %+v", body, got)
			}
			return got, nil
		})
		if _, err := handlers["note"](t.Context(), body, time.Duration(skew)); (err != nil) != unreadable {
			t.Errorf("%q was answered with %v", body, err)
		}
	})
}
