// Package control carries a local program's requests to the service's [desk.Desk].
//
// It speaks HTTP on a Unix socket that only the service's user can
// open; there is no TCP port. Both ends must be the same version. A client
// outlives a restart of the service: it repeats a call that was cut off, and a
// repeated command takes effect once. A cancel and a status need no service at all.
package control

import (
	"context"
	"os"
	"time"

	"feature-factory/prime/desk"
	"feature-factory/prime/queue"
	"feature-factory/prime/supervisor"
)

const versionHeader = "Feature-Factory-Version"

// A method is one call, as both ends know it.
type method[In, Out any] struct {
	path string
	do   func(context.Context, desk.Desk, desk.Caller, In) (Out, error)
}

// request is the body of every call.
type request[In any] struct {
	Caller desk.Caller
	In     In
}

type waitArgs struct {
	Run    string
	Cursor int64
	Limit  time.Duration
}

type artifactArgs struct{ Run, Name string }

// Info describes a running service.
type Info struct {
	PID   int
	Name  string
	Repos []supervisor.Repo
	Load  queue.Load
}

var (
	doMethod = method[desk.Command, desk.Reply]{"/do",
		func(ctx context.Context, d desk.Desk, c desk.Caller, req desk.Command) (desk.Reply, error) {
			return d.Do(ctx, c, req)
		}}
	launchMethod = method[supervisor.Launch, desk.Launched]{"/launch",
		func(ctx context.Context, d desk.Desk, c desk.Caller, l supervisor.Launch) (desk.Launched, error) {
			return d.Launch(ctx, c, l)
		}}
	waitMethod = method[waitArgs, desk.Update]{"/wait",
		func(ctx context.Context, d desk.Desk, c desk.Caller, a waitArgs) (desk.Update, error) {
			ctx, cancel := context.WithTimeout(ctx, a.Limit)
			defer cancel()
			return d.Wait(ctx, c, a.Run, a.Cursor)
		}}
	reportMethod = method[string, desk.Report]{"/report",
		func(_ context.Context, d desk.Desk, c desk.Caller, name string) (desk.Report, error) {
			r, err := d.Find(c, name)
			if err != nil {
				return desk.Report{}, err
			}
			return d.Report(r)
		}}
	artifactMethod = method[artifactArgs, string]{"/artifact",
		func(_ context.Context, d desk.Desk, c desk.Caller, a artifactArgs) (string, error) {
			r, err := d.Find(c, a.Run)
			if err != nil {
				return "", err
			}
			return d.Artifact(r, a.Name)
		}}
	logMethod = method[desk.LogRequest, desk.Log]{"/log",
		func(_ context.Context, d desk.Desk, c desk.Caller, req desk.LogRequest) (desk.Log, error) {
			return d.Log(c, req)
		}}
	sandboxesMethod = method[bool, []supervisor.Holding]{"/sandboxes",
		func(ctx context.Context, d desk.Desk, c desk.Caller, measure bool) ([]supervisor.Holding, error) {
			return d.SandboxesOf(ctx, c, measure)
		}}
	serveMethod = method[[]supervisor.Repo, struct{}]{"/serve",
		func(_ context.Context, d desk.Desk, c desk.Caller, repos []supervisor.Repo) (struct{}, error) {
			return struct{}{}, d.Offer(c, repos)
		}}
	// infoMethod is answered across versions, so that any client can find a service to stop it.
	infoMethod = method[struct{}, Info]{"/info",
		func(_ context.Context, d desk.Desk, _ desk.Caller, _ struct{}) (Info, error) {
			return Info{PID: os.Getpid(), Name: d.Name, Repos: d.Repos(), Load: d.Load()}, nil
		}}
)
