package clip

import (
	"cmp"
	"slices"
)

// Shares divides room among texts of these sizes, so that a long one crowds out no
// short one. The shortest get all that they need. Those that are left share the rest
// equally, or the first few of them do if each would otherwise get less than least.
func Shares(sizes []int, room, least int) []int {
	waiting := make([]int, len(sizes))
	for i := range waiting {
		waiting[i] = i
	}
	slices.SortStableFunc(waiting, func(a, b int) int { return cmp.Compare(sizes[a], sizes[b]) })

	shares := make([]int, len(sizes))
	room = max(room, 0)
	for len(waiting) > 0 && sizes[waiting[0]] <= room {
		next := waiting[0]
		shares[next] = sizes[next]
		room -= sizes[next]
		waiting = waiting[1:]
	}
	sharing := waiting[:min(len(waiting), max(room/least, 1))]
	for _, i := range sharing {
		shares[i] = room / len(sharing)
	}
	return shares
}
