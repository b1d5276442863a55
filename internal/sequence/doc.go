// Package sequence says which numbers a sequence has and how they are written.
//
// A [Definition] fixes a stripe: the numbers up to Max that equal Start modulo
// Increment. A counter moves up the stripe, and starts over in each [Period] if
// the sequence resets. Everything that replicas must agree on is arithmetic on
// the definition, with no clock and no time zone data.
//
// A [Renderer] turns times into periods, and counter values into IDs and back.
// Distinct pairs of period and counter give distinct IDs, because:
//
//  1. every part of a format but the counter has a fixed length, so an ID can
//     be cut into its parts in only one way;
//  2. a sequence that resets spells its whole period;
//  3. scrambling permutes the stripe, in the same way throughout a period.
package sequence
