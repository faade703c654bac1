package home

import (
	"context"
	"errors"
	"os/exec"
	"strings"
	"time"

	"feature-factory/prime/util/unattended"
)

// commandTimeout is Prime's own.
const commandTimeout = 10 * time.Second

// A fetcher replaces Prime's "!command" values by their results. It runs each command once.
type fetcher struct {
	home    Home
	results map[string]fetched
}

type fetched struct {
	value string
	err   error
}

// fillLogin fetches the key of an entry in auth.json.
func (f fetcher) fillLogin(ctx context.Context, entry object) error {
	return f.fill(ctx, entry, "key")
}

// fillProvider fetches the key and the headers of a provider in models.json, and the headers of its models.
func (f fetcher) fillProvider(ctx context.Context, provider object) error {
	if err := f.fill(ctx, provider, "apiKey"); err != nil {
		return err
	}
	owners := append([]any{provider}, list(provider, "models")...)
	for _, override := range child(provider, "modelOverrides") {
		owners = append(owners, override)
	}
	for _, owner := range owners {
		owner, _ := owner.(object)
		headers := child(owner, "headers")
		for name := range headers {
			if err := f.fill(ctx, headers, name); err != nil {
				return err
			}
		}
	}
	return nil
}

func (f fetcher) fill(ctx context.Context, o object, name string) error {
	command, isCommand := strings.CutPrefix(text(o, name), "!")
	if !isCommand {
		return nil
	}
	result, known := f.results[command]
	if !known {
		result.value, result.err = f.run(ctx, command)
		f.results[command] = result
	}
	o[name] = result.value
	return result.err
}

// run returns errors that quote neither the command nor its output, since either may hold a secret.
func (f fetcher) run(ctx context.Context, command string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, commandTimeout)
	defer cancel()
	var output strings.Builder
	cmd := exec.CommandContext(ctx, "/bin/sh", "-c", command)
	cmd.Dir = f.home.Real
	cmd.Env = unattended.With(f.home.Env, "HOME="+f.home.Real)
	cmd.Stdout = &output
	err := unattended.Run(cmd)
	value := strings.TrimSpace(output.String())
	switch {
	case err != nil && ctx.Err() != nil:
		return "", errors.New("it took more than " + commandTimeout.String())
	case err != nil:
		return "", err
	case value == "":
		return "", errors.New("it printed nothing")
	case strings.HasPrefix(value, "!"):
		return "", errors.New("it printed a value that Prime would take for another command")
	}
	return value, nil
}
