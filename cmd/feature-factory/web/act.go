package web

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"feature-factory/mesh/ask"
	"feature-factory/mesh/wording"
	"feature-factory/prime/desk"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
	"feature-factory/profiles"
)

// A receipt is what the last command came to, kept for the page to which it led.
type receipt struct{ key, text string }

// act carries out a form's command. If that is not done, the page comes back with the form as it was sent.
func (s *Server) act(build builder) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if err := r.ParseForm(); err != nil {
			http.Error(w, "The form cannot be read: "+err.Error(), http.StatusBadRequest)
			return
		}
		sent := attempt{Values: r.PostForm}
		c, err := readCommand(sent.Values)
		if err == nil && c.Verb == desk.Start && !s.wasSent(sent.Values) {
			sent.Question, err = s.preview(r, c)
			// The answer holds for just this form and this question. If either has changed, it is asked again.
			sent.Sure = fingerprint(url.Values{"form": {fingerprint(sent.Values, "key", "sure")}, "question": {sent.Question}})
			if err == nil && sent.Values.Get("sure") != sent.Sure {
				s.render(w, r, http.StatusOK, build, &page{attempt: &sent})
				return
			}
			sent.Question = ""
		}
		// The key covers the whole form, since one that is edited and sent again is a new command.
		key := fingerprint(sent.Values)
		var reply desk.Reply
		if err == nil {
			reply, err = s.do(context.WithoutCancel(r.Context()), key, c) // a second click abandons the first request
		}
		if err != nil {
			sent.Problem = wording.Failure(c.Verb, err)
			s.render(w, r, http.StatusUnprocessableEntity, build, &page{attempt: &sent})
			return
		}
		text := wording.Mesh.Reply(c, reply)
		if reply.Load.Down != "" {
			text += "\n" + wording.DoneWithoutService(reply.Load)
		}
		s.last.Store(&receipt{key, text})
		next := *r.URL
		if c.Verb.Awaited() && len(reply.Admissions) == 1 {
			next = url.URL{Path: "/runs/" + reply.Admissions[0].Run}
		}
		query := next.Query()
		query.Set("done", key)
		next.RawQuery = query.Encode()
		http.Redirect(w, r, next.RequestURI(), http.StatusSeeOther)
	}
}

// wasSent reports whether this very form has been confirmed before, as on a second click.
// What it has started would otherwise be asked about as work to join.
func (s *Server) wasSent(values url.Values) bool {
	_, sent := s.confirmed.Load(fingerprint(values))
	return sent
}

// preview returns the question that a start must be confirmed by, or its refusal.
func (s *Server) preview(r *http.Request, c desk.Command) (string, error) {
	client, err := s.client(desk.Start)
	if err != nil {
		return "", err
	}
	previews, err := client.Preview(r.Context(), c)
	return startQuestion(previews), err
}

func (s *Server) do(ctx context.Context, key string, c desk.Command) (desk.Reply, error) {
	if c.Verb == desk.Start {
		s.confirmed.Store(key, nil)
	}
	reply, err, _ := s.acting.Do(key, func() (any, error) {
		client, err := s.client(c.Verb)
		if err != nil {
			return desk.Reply{}, err
		}
		client.Key = "web-" + key
		return client.Do(ctx, c)
	})
	return reply.(desk.Reply), err
}

// fingerprint returns a hash of a form's values, without the fields in except.
func fingerprint(values url.Values, except ...string) string {
	values = maps.Clone(values)
	for _, field := range except {
		values.Del(field)
	}
	sum := sha256.Sum256([]byte(values.Encode()))
	return hex.EncodeToString(sum[:16])
}

// readCommand reads a form into the command that it stands for.
func readCommand(values url.Values) (c desk.Command, err error) {
	c = desk.Command{
		Verb: desk.Verb(values.Get("verb")), Run: values.Get("run"), Gate: values.Get("gate"),
		Text: strings.TrimSpace(strings.ReplaceAll(strings.ToValidUTF8(values.Get("text"), "\uFFFD"), "\r\n", "\n")),
	}
	c.All = c.Verb == desk.Resume && c.Run == ""
	c.Unwarned = c.Verb == desk.Resume && !values.Has("accepts")
	c.Seq, err = strconv.Atoi(cmp.Or(values.Get("seq"), "0"))
	answer := slices.Contains([]desk.Verb{desk.Approve, desk.Changes, desk.Stop}, c.Verb)
	switch {
	case err != nil, values.Get("key") == "", answer && (c.Gate == "" || c.Seq <= 0):
		return c, refusal.New("the form is incomplete").Then("Reload the page.")
	case c.Verb == desk.Start:
		return readStart(c.Text, values)
	case answer, slices.Contains([]desk.Verb{desk.Steer, desk.Cancel, desk.Resume, desk.Retry, desk.Revise, desk.Urgent, desk.Pause}, c.Verb):
		return c, nil
	default:
		return c, refusal.New("the page has no form for %.40q", c.Verb)
	}
}

func readStart(text string, values url.Values) (desk.Command, error) {
	var options run.Options
	err := setFlags(desk.Options, desk.Flags(&options), func(name string) string {
		if isMode(name) && values.Get("mode") == name {
			return "true"
		}
		return strings.TrimSpace(values.Get(name))
	})
	if err != nil {
		return desk.Command{Verb: desk.Start}, err
	}
	request := ask.ReadRequest(text, options)
	if err := request.Err(); err != nil {
		return desk.Command{Verb: desk.Start}, err
	}
	return request.Command, nil
}

func isMode(option string) bool { return slices.Contains(profiles.Modes, profiles.Mode(option)) }

// setFlags gives each of a table's flags the value of the field with its name, unless that is empty.
func setFlags[T any](table []desk.Flag[T], flags *pflag.FlagSet, field func(name string) string) error {
	for _, f := range table {
		if value := field(f.Name); value != "" {
			if err := flags.Lookup(f.Name).Value.Set(value); err != nil {
				return refusal.New("%s: %v", f.Name, err)
			}
		}
	}
	return nil
}
