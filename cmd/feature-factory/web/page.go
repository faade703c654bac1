package web

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"feature-factory/cmd/feature-factory/control"
	"feature-factory/prime/desk"
	"feature-factory/prime/refusal"
)

// patience is how long the factory gets to answer what only reads.
const patience = 10 * time.Second

// A page is what every template is given.
type page struct {
	template string
	Title    string
	Body     any // the template's own

	Live    bool // it updates by itself
	Showing int  // the Seq of the gate or question that it shows; 0 is none
	Away    bool // the service is down, so it shows what the journal and the runs' files have

	Receipt string   // what the command that led here came to
	attempt *attempt // the form that was just sent and is not done with; nil if there is none
}

// A builder fills a page in with what the client reads.
type builder func(*http.Request, *control.Client, *page) error

func (s *Server) show(build builder) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		p := &page{}
		if last := s.last.Load(); last != nil && last.key == r.URL.Query().Get("done") {
			p.Receipt = last.text
		}
		s.render(w, r, http.StatusOK, build, p)
	}
}

func (s *Server) render(w http.ResponseWriter, r *http.Request, status int, build builder, p *page) {
	var err error
	if p.Away, err = s.read(r, func(r *http.Request, c *control.Client) error { return build(r, c, p) }); err != nil {
		status = statusOf(err)
		p.template, p.Title, p.Body, p.Live = "trouble", "This cannot be shown", visible(err.Error()), !refusal.Is(err)
	}
	var out bytes.Buffer
	if err := s.templates.ExecuteTemplate(&out, p.template+".html", p); err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_, _ = out.WriteTo(w) // fails only for a browser that has left
}

// plain serves a text as it is, for whoever wants all of what a page has cut.
func (s *Server) plain(get func(*http.Request, *control.Client) (string, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var text string
		_, err := s.read(r, func(r *http.Request, c *control.Client) (err error) {
			text, err = get(r, c)
			return err
		})
		if err != nil {
			http.Error(w, visible(err.Error()), statusOf(err))
			return
		}
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		fmt.Fprint(w, visible(text))
	}
}

// read gives do a client that reads, and reports whether the service failed to answer it.
func (s *Server) read(r *http.Request, do func(*http.Request, *control.Client) error) (away bool, err error) {
	c, err := s.client(desk.Status)
	if err != nil {
		return false, err
	}
	ctx, cancel := context.WithTimeout(r.Context(), patience)
	defer cancel()
	if standby := c.Standby; standby != nil {
		c.Standby = func(ctx context.Context, need control.Need) (desk.Desk, error) {
			if !away { // the page's other calls need not wait for a silent service again
				away, c.Socket = true, ""
			}
			return standby(ctx, need)
		}
	}
	err = do(r.WithContext(ctx), c)
	if errors.Is(err, context.DeadlineExceeded) {
		err = fmt.Errorf("the service has not answered in %v", patience)
	}
	return away, err
}

// statusOf returns the status of a failed read. A read is refused when it names something that is not there.
func statusOf(err error) int {
	if refusal.Is(err) {
		return http.StatusNotFound
	}
	return http.StatusServiceUnavailable
}
