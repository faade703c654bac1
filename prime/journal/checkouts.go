package journal

import (
	"context"
	"database/sql"
	"encoding/json"
	"time"

	"feature-factory/prime/factory"
)

// inspectLimit is how long a migration waits for git to read one checkout.
const inspectLimit = 30 * time.Second

// recordCheckouts gives the runs of version 1 what that version did not record of their
// checkouts: the repository that the checkout belongs to, and its remotes. A retry or a
// revision of such a run has its remotes on record already, and keeps them.
func recordCheckouts(tx *sql.Tx) error {
	const unrecorded = `run ->> '$.request.repository' IS NULL`
	var list []byte
	if err := tx.QueryRow(`SELECT json_group_array(DISTINCT repo) FROM runs WHERE ` + unrecorded).Scan(&list); err != nil {
		return err
	}
	var roots []string
	if err := json.Unmarshal(list, &roots); err != nil {
		return err
	}
	for _, root := range roots {
		const update = `UPDATE runs SET run = json_patch(run, json_object('request',
				CASE WHEN run -> '$.request.origin' IS NULL THEN json(?1) ELSE json_remove(?1, '$.origin', '$.upstream') END))
			WHERE repo = ?2 AND ` + unrecorded
		_, err := tx.Exec(update, asJSON{readCheckout(root)}, root)
		if err != nil {
			return err
		}
	}
	return nil
}

// checkoutFacts are the fields of a stored request that say where its checkout belongs.
type checkoutFacts struct {
	Repository string         `json:"repository"`
	Origin     factory.Remote `json:"origin,omitzero"`
	Upstream   factory.Remote `json:"upstream,omitzero"`
}

// readCheckout returns what can still be learnt of the checkout at root. Its remotes are those that a new ask would record.
func readCheckout(root string) checkoutFacts {
	ctx, cancel := context.WithTimeout(context.Background(), inspectLimit)
	defer cancel()
	facts := checkoutFacts{Repository: factory.Repository(root)}
	checkout, err := factory.Inspect(ctx, root)
	if err != nil || checkout.Root != root { // The checkout has gone, and its runs must open all the same.
		return facts
	}
	facts.Origin = checkout.NamedOrigin(ctx)
	facts.Upstream = checkout.Upstream
	return facts
}
