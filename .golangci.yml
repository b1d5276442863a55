version: "2"

run:
  build-tags: [chaos, packaging, profile]
  allow-parallel-runners: true

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - intrange
    - makezero
    - misspell
    - nilnesserr
    - nolintlint
    - unconvert
    - usestdlibvars
    - wastedassign
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
    # A request flows one way: front door -> issuer -> cluster -> fsm -> store.
    # Each rule lists all that its packages may import from this module, or all
    # that they may not. Tests may import upward.
    depguard:
      rules:
        api:
          files: ["**/internal/api/*.go", "!$test"]
          allow: [$gostd]
        store:
          files: ["**/store/*.go", "!$test"]
          deny:
            - { pkg: github.com/raftid/raftid/fsm, desc: the store knows no FSM types }
            - { pkg: github.com/raftid/raftid/snowflake, desc: the store knows no FSM types }
            - { pkg: github.com/raftid/raftid/internal/sequence, desc: the store knows no FSM types }
        below-cluster:
          files: ["**/store/*.go", "**/fsm/*.go", "!$test"]
          deny:
            - { pkg: github.com/raftid/raftid/cluster, desc: the cluster calls the FSM and the store }
            - { pkg: net$, desc: replicas must agree without the network }
            - { pkg: net/http, desc: replicas must agree without the network }
        below-issuer:
          files: ["**/store/*.go", "**/fsm/*.go", "**/cluster/*.go", "!$test"]
          deny:
            - { pkg: github.com/raftid/raftid/internal/issuer, desc: the issuer calls the cluster }
        below-front-doors:
          files: ["**/store/*.go", "**/fsm/*.go", "**/cluster/*.go", "**/internal/issuer/*.go", "!$test"]
          deny:
            - { pkg: github.com/raftid/raftid/httpapi, desc: front doors call the issuer }
            - { pkg: github.com/raftid/raftid/internal/resp, desc: front doors call the issuer }
            - { pkg: github.com/raftid/raftid/internal/metrics, desc: metrics read the issuer }
            - { pkg: github.com/raftid/raftid/internal/node, desc: the node wires the other packages }
            - { pkg: github.com/raftid/raftid/client, desc: the client is for applications }
        front-doors:
          files: ["**/httpapi/*.go", "**/internal/resp/*.go", "!$test"]
          deny:
            - { pkg: github.com/raftid/raftid/cluster, desc: front doors go through the issuer }
            - { pkg: github.com/raftid/raftid/fsm, desc: front doors go through the issuer }
            - { pkg: github.com/raftid/raftid/store, desc: front doors go through the issuer }
            - { pkg: github.com/raftid/raftid/internal/node, desc: the node wires the other packages }
            - { pkg: github.com/hashicorp/raft, desc: front doors go through the issuer }
            - { pkg: go.etcd.io/bbolt, desc: front doors go through the issuer }
        # Everything that an application links, so no raft, bbolt or echo can
        # arrive through a package in between.
        applications:
          files:
            - "**/client/*.go"
            - "**/snowflake/*.go"
            - "**/internal/buffer/*.go"
            - "**/internal/sequence/*.go"
            - "**/internal/backup/*.go"
            - "!$test"
          allow:
            - $gostd
            - golang.org/x/
            - github.com/raftid/raftid/snowflake
            - github.com/raftid/raftid/internal/api
            - github.com/raftid/raftid/internal/backup
            - github.com/raftid/raftid/internal/buffer
            - github.com/raftid/raftid/internal/sequence
          deny:
            - { pkg: time/tzdata, desc: only the raftid binary embeds time zones }
  exclusions:
    presets: [std-error-handling]

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
