package search

import (
	"fmt"
	"slices"
	"strings"

	"github.com/handoff-toolkit/handoff/cmd/internal/search/index"
	"github.com/handoff-toolkit/handoff/cmd/internal/sys"
)

// agentDatabase implements [agent.Database].
type agentDatabase struct {
	report sys.Reporter
	warned []string
}

func (d *agentDatabase) Warnf(format string, args ...any) {
	if warning := fmt.Sprintf(format, args...); !slices.Contains(d.warned, warning) {
		d.warned = append(d.warned, warning)
		d.report.Warnf("%s", warning)
	}
}

func (*agentDatabase) Column(path, statement string, args ...any) ([]string, error) {
	values, err := index.Column(path, statement, args...)
	switch {
	case err == nil:
		return values, nil
	case strings.Contains(err.Error(), "locked"):
		return nil, fmt.Errorf("%s is locked by another program", path)
	case strings.Contains(err.Error(), "no such "):
		return nil, fmt.Errorf("%s is of a version that we do not know (%w)", path, err)
	}
	return nil, fmt.Errorf("%s cannot be read (%w)", path, err)
}
