// Package drills rehearses an operator's work on the real binary: backups and
// restores, membership changes, TLS, broken data directories, and the commands
// of docs/operations.md and docs/security.md. It holds only tests.
//
// The slower drills of the release archives and the containers are in
// packaging, behind the build tag of that name.
package drills
