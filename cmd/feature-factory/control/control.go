// Package control carries a local program's requests to the service's [desk.Desk].
//
// It speaks HTTP on a Unix socket that only the service's user can
// open; there is no TCP port. Both ends must be the same version, but for what is vital. A client
// outlives a restart of the service: it repeats a call that was cut off, and a
// repeated command takes effect once. What reads or stops needs no service
// at all, and what stops never starts one.
package control

import (
	"context"

	"feature-factory/prime/desk"
)

const versionHeader = "Feature-Factory-Version"

// A method is one call, as both ends know it.
type method[In, Out any] struct {
	path string
	do   func(desk.Desk, context.Context, desk.Caller, In) (Out, error)
	// about is nil for a call that concerns only this machine, and that a member of a pool therefore answers itself.
	about func(In) subject
}

// forFront returns the method as one that a member of a pool passes on to its front.
func (m method[In, Out]) forFront(about func(In) subject) method[In, Out] {
	m.about = about
	return m
}

// newMethod infers a method's types from its handler, which takes the desk first
// so that one of the desk's own methods will do.
func newMethod[In, Out any](path string, do func(desk.Desk, context.Context, desk.Caller, In) (Out, error)) method[In, Out] {
	return method[In, Out]{path: path, do: do}
}

// briefMethod is [newMethod] for a handler that waits for nothing, and so takes no context.
func briefMethod[In, Out any](path string, do func(desk.Desk, desk.Caller, In) (Out, error)) method[In, Out] {
	return newMethod(path, func(d desk.Desk, _ context.Context, c desk.Caller, in In) (Out, error) { return do(d, c, in) })
}

// A request is the body of every call.
type request[In any] struct {
	Caller desk.Caller
	In     In
}
