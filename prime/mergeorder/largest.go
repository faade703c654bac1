package mergeorder

import "slices"

// maxBranchings bounds the search for the largest set, which could otherwise take exponential time.
const maxBranchings = 5000

// largestSet returns the best set of candidates that has no conflicting pair, in their order.
//
// A pull request inherits the conflicts of those below it. A set to which none can be added therefore has whole stacks.
func (c *chooser) largestSet(candidates []Pull) []Pull {
	s := search{branchings: maxBranchings}
	standing := map[string][]int{} // It maps a pull request to the candidates that are it, or stand on it.
	var all []int
	for i, p := range candidates {
		all = append(all, i)
		s.worth = append(s.worth, worth{1, p.Waiters, count(p.Ready), -i})
		s.clash = append(s.clash, make([]bool, len(candidates)))
		for _, id := range c.stack(p.ID) {
			standing[id] = append(standing[id], i)
		}
	}
	for _, pair := range c.plan.Pairs {
		for _, a := range standing[pair.A] {
			for _, b := range standing[pair.B] {
				s.clash[a][b] = true
				s.clash[b][a] = true
			}
		}
	}
	var set []Pull
	for _, i := range slices.Sorted(slices.Values(s.best(all))) {
		set = append(set, candidates[i])
	}
	return set
}

// The worth of a set is its size, the runs that wait for it, how many of it are ready, and how early they come.
// Each counts only where those before it are equal.
type worth [4]int

// A search finds an independent set of the greatest worth, in the graph whose edges are clashes.
type search struct {
	worth      []worth
	clash      [][]bool
	branchings int // When none is left, the search goes on greedily.
}

func (s *search) best(among []int) (set []int) {
	for len(among) > 0 {
		var part []int
		part, among = s.split(among)
		set = append(set, s.bestOfConnected(part)...)
	}
	return set
}

// split returns those that clashes connect with the first, and the others.
func (s *search) split(among []int) (part, rest []int) {
	part = []int{among[0]}
	rest = slices.Clone(among[1:])
	for i := 0; i < len(part); i++ {
		part = append(part, s.rivals(part[i], rest)...)
		rest = s.compatible(part[i], rest)
	}
	slices.Sort(part)
	return part, rest
}

func (s *search) bestOfConnected(part []int) []int {
	if len(part) == 1 {
		return part
	}
	rivals := map[int]int{}
	for _, i := range part {
		rivals[i] = len(s.rivals(i, part))
	}
	byRivals := func(a, b int) int { return rivals[a] - rivals[b] }
	if s.branchings == 0 {
		return s.bestWith(slices.MinFunc(part, byRivals), part)
	}
	s.branchings--
	worst := slices.MaxFunc(part, byRivals)
	without := s.best(slices.DeleteFunc(slices.Clone(part), func(i int) bool { return i == worst }))
	with := s.bestWith(worst, part)
	if slices.Compare(s.total(with), s.total(without)) >= 0 {
		return with
	}
	return without
}

func (s *search) bestWith(member int, among []int) []int {
	return append(s.best(s.compatible(member, among)), member)
}

func (s *search) rivals(of int, among []int) []int {
	return slices.DeleteFunc(slices.Clone(among), func(i int) bool { return !s.clash[of][i] })
}

func (s *search) compatible(with int, among []int) []int {
	return slices.DeleteFunc(slices.Clone(among), func(i int) bool { return i == with || s.clash[with][i] })
}

func (s *search) total(set []int) []int {
	var sum worth
	for _, i := range set {
		for k, part := range s.worth[i] {
			sum[k] += part
		}
	}
	return sum[:]
}
