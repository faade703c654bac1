// Package night plays a backlog through one night in simulated time, and measures its yield for docs/performance.md.
//
// The product's pure rules make the decisions: packages queue, run and pull by night, and mergeorder with real git in the
// morning. The simulated world supplies only what is outside them, such as how long a ticket takes and which checks fail.
// The few decisions that the service makes outside those packages are copied in copied.go, and nowhere else.
//
// It guarantees that:
//
//   - a seed always gives the same night, and the same backlog with stacks and without;
//   - no rule is told how long anything will take;
//   - the world judges what is green, what is ready and what was wasted, and never takes the product's word for it.
package night
