package clip

import (
	"slices"
	"testing"
)

func TestShares(t *testing.T) {
	for name, c := range map[string]struct {
		sizes []int
		room  int
		want  []int
	}{
		"all fit":                       {[]int{30, 20}, 50, []int{30, 20}},
		"a long one comes first":        {[]int{1000, 20, 30}, 100, []int{50, 20, 30}},
		"long ones share the rest":      {[]int{1000, 20, 2000}, 100, []int{40, 20, 40}},
		"no share is too small to read": {[]int{300, 200, 400, 500}, 25, []int{12, 12, 0, 0}},
		"no room":                       {[]int{5, 0}, -3, []int{0, 0}},
		"nothing":                       {nil, 10, nil},
	} {
		if got := Shares(c.sizes, c.room, 10); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}
