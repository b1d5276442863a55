// Package chaos tests raftid's promises on real processes under faults.
//
// A harness runs three nodes that were built with the hooks of package hooks.
// Workloads call every node and write what they are told into a history.
// Meanwhile a test injects faults: by script, or in rounds drawn from a seed.
// After each round everything is healed and service must resume. Package
// history judges the result, and planted bugs show that it can fail.
//
// docs/testing.md says how to run it.
package chaos
