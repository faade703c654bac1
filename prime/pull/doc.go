// Package pull decides what a pull request needs next. It is pure.
//
// [Pace.Next] takes what is known of a pull request and one look at GitHub, and
// returns at most one need. Whatever the order of looks, it guarantees that:
//
//   - green is said only of the present head, whose checks have all ended, have
//     passed, and have stood unchanged over two looks;
//   - a check that is red on the base, cancelled or awaiting approval starts no revision,
//     and a failed Actions run is first run again, once;
//   - only people with write access and listed bots are heeded, each comment once,
//     and never our own comments, an approval or mere thanks;
//   - no revision is ordered while another is live, nor once the rounds are spent;
//   - a reviewer's silence is never an approval;
//   - every wait ends, but that for a person to merge.
package pull
