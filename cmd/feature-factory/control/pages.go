package control

import (
	"context"

	"feature-factory/prime/desk"
)

var (
	overviewMethod = method[desk.OverviewRequest, desk.Overview]{"/overview",
		func(_ context.Context, d desk.Desk, c desk.Caller, req desk.OverviewRequest) (desk.Overview, error) {
			return d.Overview(c, req)
		}}
	dossierMethod = method[string, desk.Dossier]{"/dossier",
		func(_ context.Context, d desk.Desk, c desk.Caller, name string) (desk.Dossier, error) {
			return d.Dossier(c, name)
		}}
)

// Overview is [desk.Desk.Overview].
func (c *Client) Overview(ctx context.Context, req desk.OverviewRequest) (desk.Overview, error) {
	return overviewMethod.call(ctx, c, req)
}

// Dossier is [desk.Desk.Dossier].
func (c *Client) Dossier(ctx context.Context, run string) (desk.Dossier, error) {
	return dossierMethod.call(ctx, c, run)
}
