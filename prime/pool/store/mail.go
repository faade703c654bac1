package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
)

// Post leaves a letter for a machine.
func (s *Store) Post(ctx context.Context, id, recipient string, letter []byte) error {
	const post = `WITH posted AS (INSERT INTO mail (id, sender, recipient, letter) VALUES ($1, $2, $3, $4) RETURNING recipient)
		SELECT pg_notify(recipient::text, '` + string(Mail) + `') FROM posted`
	return s.exec(ctx, post, id, s.seat.ID, recipient, letter)
}

// A Letter is one that its recipient has taken.
type Letter struct {
	ID     string
	Waited time.Duration
	Body   []byte
}

// Take returns the machine's new letters, but none that has waited longer than that. Their senders can no longer recall them.
func (s *Store) Take(ctx context.Context, longest time.Duration) ([]Letter, error) {
	return queryAll[Letter](ctx, s, `UPDATE mail SET taken = true
		WHERE recipient = $1 AND NOT taken AND sent > now() - $2::interval
		RETURNING id::text, now() - sent, letter`, s.seat.ID, longest)
}

// Reply answers a letter.
func (s *Store) Reply(ctx context.Context, id string, reply []byte) error {
	const answer = `WITH answered AS (UPDATE mail SET reply = $2, letter = '' WHERE id = $1 RETURNING id, sender)
		SELECT pg_notify(sender::text, id::text) FROM answered`
	return s.exec(ctx, answer, id, reply)
}

// An Outcome says what has become of a letter.
type Outcome struct {
	Taken bool
	Reply []byte // nil if there is none
}

// Collect deletes a letter that has its reply. With recall, it also deletes one that has not been taken.
// It returns nil if the letter stays.
func (s *Store) Collect(ctx context.Context, id string, recall bool) (*Outcome, error) {
	gone, err := queryAll[Outcome](ctx, s, `DELETE FROM mail WHERE id = $1 AND (reply IS NOT NULL OR $2 AND NOT taken)
		RETURNING taken, reply`, id, recall)
	if len(gone) == 0 {
		return nil, err
	}
	return &gone[0], nil
}

// PurgeMail deletes the letters that are older than that, whose senders have given up.
func (s *Store) PurgeMail(ctx context.Context, age time.Duration) error {
	return s.exec(ctx, `DELETE FROM mail WHERE sent < now() - $1::interval`, age)
}

// A Notification says that there may be something to read. Any other than these two is the id of a letter that has its reply.
// Notifications can be lost, so a machine also looks by itself.
type Notification string

// These are the notifications that are about no one letter.
const (
	Runs Notification = "" // A run has been offered, changed or cancelled.
	Mail Notification = "mail"
)

// Listen passes on each notification until ctx is done or the connection fails. It begins with one of each kind.
func (s *Store) Listen(ctx context.Context, heard func(Notification)) error {
	conn, err := pgx.ConnectConfig(ctx, s.db.Config().ConnConfig)
	if err != nil {
		return failed(err)
	}
	defer conn.PgConn().Conn().Close() // A polite close could wait for a server that is out of reach.
	channels := `LISTEN offers; LISTEN ` + pgx.Identifier{s.seat.ID}.Sanitize()
	if s.seat.Front {
		channels += `; LISTEN news`
	}
	if _, err := conn.Exec(ctx, channels); err != nil {
		return failed(err)
	}
	heard(Runs)
	heard(Mail)
	for {
		notification, err := conn.WaitForNotification(ctx)
		if err != nil {
			return failed(err)
		}
		heard(Notification(notification.Payload))
	}
}
