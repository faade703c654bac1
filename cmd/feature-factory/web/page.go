package web

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"feature-factory/cmd/feature-factory/control"
	"feature-factory/prime/desk"
	"feature-factory/prime/offline"
	"feature-factory/prime/refusal"
)

// readTimeout ends a page's reads if they hang. It is long, because a large diff is slow on a machine that is busy
// with runs. A service that does not answer at all is given up within seconds, by the client.
const readTimeout = 2 * time.Minute

// A page is what every template is given.
type page struct {
	content

	Showing int  // This is the Seq of the gate or the question that the page shows, or 0.
	Away    bool // The service is down, so the page shows what the journal and the runs' files have.

	Receipt string     // This is the reply to the command that led here.
	sent    *sentForm  // This form has just been sent, and comes back. It is nil if there is none.
	link    url.Values // Its "open" is the verb of a form to show open, and its "text" goes into that.
}

// content is the part of a page that every builder sets.
type content struct {
	template string // This is the name of the template's file, without its extension.
	Title    string
	Body     any  // Each template has its own type of body.
	Live     bool // The page updates by itself.
}

// A builder fills a page in with what the client reads.
type builder func(*http.Request, *control.Client, *page) error

// show returns the handler of a page.
func (s *Server) show(build builder) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		p := &page{}
		if last := s.lastReceipt.Load(); last != nil && last.key == r.URL.Query().Get("done") {
			p.Receipt = last.text
		}
		p.link = r.URL.Query()
		s.render(w, r, http.StatusOK, build, p)
	}
}

// render builds a page and writes it. If it cannot be built, the page says why, under the status for that.
func (s *Server) render(w http.ResponseWriter, r *http.Request, status int, build builder, p *page) {
	away, err := s.read(r, func(r *http.Request, c *control.Client) error { return build(r, c, p) })
	p.Away = away
	if err != nil {
		s.showTrouble(w, p, err)
		return
	}
	s.write(w, status, p)
}

// showTrouble writes the page that says why another cannot be shown, and has a way back.
func (s *Server) showTrouble(w http.ResponseWriter, p *page, err error) {
	// A fault may pass, so its page keeps trying. A refusal will not.
	mayPass := !refusal.Is(err)
	p.content = content{template: "trouble", Title: "This cannot be shown", Body: err.Error(), Live: mayPass}
	if p.sent != nil { // This page has no form, so one that was to be confirmed gets the cause instead.
		p.sent.placed = false
		p.sent.Problem = cmp.Or(p.sent.Problem, "Nothing was done: "+err.Error())
	}
	s.write(w, statusOf(err), p)
}

// notFound answers an address that has no page. One that ends in a slash may have one without that.
func (s *Server) notFound(w http.ResponseWriter, r *http.Request) {
	switch path := strings.TrimSuffix(r.URL.Path, "/"); {
	case path == "/runs":
		http.Redirect(w, r, "/", http.StatusFound)
	case path != r.URL.Path:
		http.Redirect(w, r, withoutToken(r.URL), http.StatusFound)
	default:
		s.showTrouble(w, &page{}, refusal.New("there is no page at this address"))
	}
}

func (s *Server) write(w http.ResponseWriter, status int, p *page) {
	var out bytes.Buffer
	if err := s.templates.ExecuteTemplate(&out, p.template+".html", p); err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_, _ = out.WriteTo(w) // This fails only if the browser has left.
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
			s.showTrouble(w, &page{}, err)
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
	ctx, cancel := context.WithTimeout(r.Context(), readTimeout)
	defer cancel()
	if open := c.Offline; open != nil {
		c.Offline = func(ctx context.Context, need control.Need) (*offline.State, string, error) {
			if !away {
				away = true
				c.Socket = "" // The page's other calls then fail at once, and need not wait for a silent service again.
			}
			return open(ctx, need)
		}
	}
	err = do(r.WithContext(ctx), c)
	if errors.Is(err, context.DeadlineExceeded) {
		err = fmt.Errorf("the service has not answered in %v", readTimeout)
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
