package sessions

import (
	"slices"
	"testing"
)

func TestARefusalOffersModelsOfEachProvider(t *testing.T) {
	got := someOfEachProvider([]string{"a/1", "a/2", "a/3", "b/1"}, 3)
	if !slices.Equal(got, []string{"a/1", "b/1", "a/2"}) {
		t.Errorf("got %q", got)
	}
}
