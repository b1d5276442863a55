// Package packaging tests raftid as it is shipped: the archives of `make dist`,
// `go install`, and the containers of `make up`. Its tests cross-compile and
// need Docker, so they run only through `make test-packaging`.
package packaging
