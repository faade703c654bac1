package control

import (
	"context"
	"net/http"

	"feature-factory/prime/desk"
	"feature-factory/prime/machines"
)

// An Extension is the path of a call that the desk has no part in. The package
// that declares one holds both of its ends.
type Extension[In, Out any] string

// A Handler is the service's end of a call.
type Handler interface {
	handle(mux *http.ServeMux, d func() desk.Desk, version string)
	handleRelayed(handlers machines.Handlers, d func() desk.Desk)
}

// Handler returns what [Serve] needs to answer the call with do.
func (e Extension[In, Out]) Handler(do func(context.Context, In) (Out, error)) Handler {
	return newMethod(string(e), func(_ desk.Desk, ctx context.Context, _ desk.Caller, in In) (Out, error) { return do(ctx, in) })
}

// Call makes the call. Only a service can answer it.
func (e Extension[In, Out]) Call(ctx context.Context, c *Client, in In) (Out, error) {
	return method[In, Out]{path: string(e)}.call(ctx, c, in)
}
