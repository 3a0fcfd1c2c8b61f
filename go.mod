module github.com/handoff-toolkit/handoff

go 1.26.0

// A hook ends within milliseconds, so it need not watch for a change of CPU limits.
godebug updatemaxprocs=0

require (
	github.com/buger/jsonparser v1.6.1
	github.com/gofrs/flock v0.13.2
	github.com/google/renameio/v2 v2.0.2
	github.com/peterbourgon/ff/v3 v3.4.0
	github.com/rogpeppe/go-internal v1.16.0
	github.com/tailscale/hujson v0.0.0-20260727124030-b80ff77dac4f
	golang.org/x/sys v0.49.0
	pgregory.net/rapid v1.3.0
)

require golang.org/x/tools v0.38.0 // indirect
