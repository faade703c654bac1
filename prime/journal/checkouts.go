package journal

import (
	"context"
	"database/sql"
	"encoding/json"
	"time"

	"feature-factory/prime/factory"
	"feature-factory/prime/github/hosts"
)

// inspectLimit is how long a migration waits for git to read one checkout.
const inspectLimit = 30 * time.Second

// recordCheckouts gives the runs of version 1 what that version did not record of their
// checkouts: the repository that the checkout belongs to, and its remotes.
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
		_, err := tx.Exec(`UPDATE runs SET run = json_patch(run, json_object('request', json(?))) WHERE repo = ? AND `+unrecorded,
			asJSON{readCheckout(root)}, root)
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

// readCheckout returns what can still be learnt of the checkout at root. A driver could have edited its
// remotes since, and a token goes where they say. So one is left out unless it is on github.com or is a folder.
func readCheckout(root string) checkoutFacts {
	ctx, cancel := context.WithTimeout(context.Background(), inspectLimit)
	defer cancel()
	facts := checkoutFacts{Repository: factory.Repository(root)}
	checkout, err := factory.Inspect(ctx, root)
	if err != nil || checkout.Root != root { // The checkout has gone, and its runs must open all the same.
		return facts
	}
	if origin := checkout.NamedOrigin(ctx); origin.Site(ctx) == hosts.Public {
		facts.Origin = origin
	}
	if checkout.Upstream.Site(ctx) == hosts.Public {
		facts.Upstream = checkout.Upstream
	}
	return facts
}
