// Package pull decides what a pull request needs next. It is pure.
//
// [Pace.Next] takes what is known of a pull request and one look at GitHub, and
// returns at most one need. Whatever the order of looks, it guarantees that:
//
//   - green is said only of the present head, whose checks have all ended, have stood
//     unchanged over two looks, and show that its tests, or a build that may run them, have passed;
//   - a check that is red on the base, is allowed to fail, never started, was cancelled, awaits approval
//     or is about a title or a label starts no revision, and a failed Actions run is first run again, once;
//   - only people with write access and listed bots are heeded or quoted, and each
//     version of a comment is heeded once;
//   - a comment starts no revision if it is ours, an approval, mere thanks, said to
//     someone else, or in a resolved thread; nor does anything while it is in the merge queue;
//   - no revision is ordered while another is live, nor once the rounds are spent;
//   - a reviewer's silence is never an approval;
//   - every wait ends, but that for a person to merge.
package pull
