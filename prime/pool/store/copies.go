package store

import "context"

// A Version says how far a run has come. It rises with each change.
type Version struct {
	ID      string
	Version int64
}

// Unread returns up to limit of the runs that have changed since the front last stored them.
func (s *Store) Unread(ctx context.Context, limit int) ([]Version, error) {
	return queryAll[Version](ctx, s, `SELECT id, version FROM runs WHERE unread ORDER BY version LIMIT $1`, limit)
}

// MarkRead records that the front has stored those versions.
func (s *Store) MarkRead(ctx context.Context, read []Version) error {
	var ids []string
	var versions []int64
	for _, v := range read {
		ids = append(ids, v.ID)
		versions = append(versions, v.Version)
	}
	// A row that is locked is about to have another version. To wait for it could deadlock with its holder.
	return s.exec(ctx, `UPDATE runs SET unread = false WHERE id IN (
		SELECT id FROM runs WHERE id = ANY($1) AND version = ANY($2) FOR UPDATE SKIP LOCKED)`, ids, versions)
}

// MarkAllUnread has the front read every other machine's runs again.
func (s *Store) MarkAllUnread(ctx context.Context) error {
	return s.exec(ctx, `UPDATE runs SET unread = true WHERE holder <> $1 AND NOT unread`, s.seat.ID)
}

// Versions returns the versions of those of the runs that other machines hold.
func (s *Store) Versions(ctx context.Context, ids []string) ([]Version, error) {
	return queryAll[Version](ctx, s, `SELECT id, version FROM runs WHERE id = ANY($1) AND holder <> $2`, ids, s.seat.ID)
}

// Holder returns the id of the machine that holds a run, or "" if the database does not have the run.
func (s *Store) Holder(ctx context.Context, id string) (string, error) {
	return queryOne[string](ctx, s, `SELECT coalesce((SELECT holder::text FROM runs WHERE id = $1), '')`, id)
}

// A Want says what a machine lacks of a run.
type Want struct {
	ID      string
	Skipped int // It has this many of the events.
	Request bool
}

// A Row is a run as its holder has published it.
type Row struct {
	ID      string
	Version int64
	Holder  string // the machine's id
	Machine string // its name
	Status  Status
	Pinned  bool
	Repo    string

	Run     []byte
	Request []byte // nil unless it was wanted
	Events  [][]byte
}

// Fetch returns those of the runs that have been published, each with its events as they stood at one moment.
func (s *Store) Fetch(ctx context.Context, wants []Want) ([]Row, error) {
	var ids []string
	var skipped []int
	var requests []bool
	for _, w := range wants {
		ids = append(ids, w.ID)
		skipped = append(skipped, w.Skipped)
		requests = append(requests, w.Request)
	}
	return queryAll[Row](ctx, s, `SELECT r.id, r.version, r.holder::text, m.name, r.status, r.pinned, r.repo, r.run,
			CASE WHEN w.request THEN r.request END,
			ARRAY(SELECT event FROM events e WHERE e.run = r.id AND e.n > w.skipped ORDER BY e.n)
		FROM unnest($1::text[], $2::integer[], $3::boolean[]) WITH ORDINALITY AS w (id, skipped, request, n)
		JOIN runs r USING (id) JOIN machines m ON m.id = r.holder
		WHERE r.run <> '' ORDER BY w.n`, ids, skipped, requests)
}
