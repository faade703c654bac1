package supervisor

import "feature-factory/prime/factory"

// Checkout returns the top level of the checkout that an asker means by a path.
// Only the operator may name one that is not served.
func (s *Supervisor) Checkout(a Asker, path string) (root string, ok bool) {
	if _, ok := s.servedAt(path); ok {
		return path, true
	}
	if path = s.localPath(a, path); path == "" {
		return "", false
	}
	root, err := factory.Root(path)
	return root, err == nil
}
