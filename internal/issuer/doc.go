// Package issuer is the one service behind every front door. It authorises the
// caller, checks the request, and answers from the buffers that it owns or by
// a call to the leader. Every error that it returns is an *api.Error.
//
// Methods of Issuer run on the node that got the request. Methods of leader
// run on the leader, inside a cluster.Call, and never forward again.
//
// The invariants:
//
//  1. A number leaves only if a committed command gave it to this process.
//  2. An ordered sequence has one buffer, which the leader holds for one Term.
//     The serving lease is checked after the numbers are taken.
//  3. A buffer serves one generation of its sequence. It is closed while the
//     FSM applies the command that starts the next.
//  4. What the leader reads from its own state is confirmed before it is sent.
package issuer
