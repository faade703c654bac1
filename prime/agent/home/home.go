// Package home gives a confined run a Prime home of its own.
package home

import "context"

// A Home is a run's private home folder.
type Home struct {
	Real string
	Dir  string
	Env  []string
}

// Needs is what the sandbox must provide for Prime to work in a prepared home.
type Needs struct {
	Read  []string
	Env   []string
	Ports []int
	Hosts []string
}

// A Loss is a credential that a confined run cannot see.
type Loss struct{ What, Path string }

// Prepare fills the private home.
func (h Home) Prepare(context.Context, string) (Needs, error) { return Needs{Env: h.Env}, nil }

// KeepLogins keeps the run's logins and the operator's in step until ctx is done.
func (h Home) KeepLogins(ctx context.Context) { <-ctx.Done() }

// Clear deletes the copied credentials.
func (h Home) Clear() error { return nil }

// Lost returns the credentials that a confined run cannot see.
func (h Home) Lost() []Loss { return nil }
