// Package stats works out what the factory has delivered, and at what cost. It is pure.
//
// [Of] reduces a run to a [Record], which the journal stores as one short line. [Records.Sum]
// joins the records into tickets, and adds those up. docs/reference/stats.md defines each figure.
//
// The package guarantees that:
//
//   - each split adds up to the total, in every count and every cost;
//   - a run's cost is counted exactly once: with its ticket, or else under [Report.Earlier];
//   - the order in which runs were stored changes no figure;
//   - what is not known is counted as unknown, and is part of no share, median or cost for each merge.
package stats
