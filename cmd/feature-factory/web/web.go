// Package web is the browser's door: pages that show the runs, and forms that give the service commands.
//
// It is a client of the service's socket, and listens on loopback only. It guarantees that:
//
//   - nothing is shown or done without the link's token, nor for another host or origin;
//   - other people's text stays text, and a page loads nothing from elsewhere;
//   - an answer counts only for the gate as it was on the page, and a form that is sent twice acts once;
//   - reading a page starts no service.
//
// Every form works without scripts. The scripts update a page in place, and keep what has been typed.
package web

import (
	"context"
	"crypto/rand"
	"embed"
	"errors"
	"fmt"
	"html/template"
	"net"
	"net/http"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"

	"feature-factory/cmd/feature-factory/control"
	"feature-factory/prime/desk"
)

//go:embed assets templates
var files embed.FS

// Config says how the pages reach the service.
type Config struct {
	Port int // Zero means any port that is free.
	// Client returns a new client for the verb. If the verb only reads, the client must start no service.
	Client func(desk.Verb) (*control.Client, error)
}

// A Server serves the pages to whoever has its link.
type Server struct {
	client    func(desk.Verb) (*control.Client, error)
	listener  net.Listener
	token     string
	templates *template.Template
	markdown  markdown

	acting      singleflight.Group // It has a double click's second request wait for the first.
	confirmed   sync.Map           // Its keys are those of the starts that have been confirmed.
	lastReceipt atomic.Pointer[receipt]
}

// Listen opens the port. The caller must go on to call [Server.Serve], which closes it.
func Listen(cfg Config) (*Server, error) {
	s := &Server{client: cfg.Client, token: rand.Text(), markdown: newMarkdown()}
	var err error
	if s.templates, err = template.New("").Funcs(s.functions()).ParseFS(files, "templates/*.html"); err != nil {
		return nil, err
	}
	s.listener, err = net.Listen("tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(cfg.Port)))
	return s, err
}

// Link returns the address of the first page. Whoever has it can do all that the client can.
func (s *Server) Link() string { return fmt.Sprintf("http://%s/?token=%s", s.listener.Addr(), s.token) }

// Serve answers requests until ctx is done.
func (s *Server) Serve(ctx context.Context) error {
	mux := http.NewServeMux()
	mux.Handle("GET /{$}", s.show(buildHome))
	mux.Handle("POST /{$}", s.act(buildHome))
	mux.Handle("GET /runs/{run}", s.show(buildRun))
	mux.Handle("POST /runs/{run}", s.act(buildRun))
	mux.Handle("GET /runs/{run}/diff", s.show(buildDiff))
	mux.Handle("GET /runs/{run}/report", s.show(buildReport))
	mux.Handle("GET /runs/{run}/transcript", s.show(buildTranscript))
	mux.Handle("GET /runs/{run}/patch", s.plain(patch))
	mux.Handle("GET /runs/{run}/artifact", s.plain(artifact))
	mux.Handle("GET /machines", s.show(buildMachines))
	mux.Handle("POST /machines", s.act(buildMachines))
	mux.Handle("GET /stats", s.show(buildStats))
	mux.HandleFunc("GET /stats.csv", s.downloadStats)
	mux.Handle("GET /assets/{file}", http.FileServerFS(files))
	mux.HandleFunc("GET /", s.notFound)

	server := &http.Server{Handler: s.authorize(mux), ReadHeaderTimeout: 10 * time.Second}
	stop := context.AfterFunc(ctx, func() { server.Close() })
	defer stop()
	if err := server.Serve(s.listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}
