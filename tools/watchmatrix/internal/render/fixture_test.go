package render_test

import (
	"testing"

	"github.com/watchmatrix/watchmatrix/matrix/report"
)

func realRun(t testing.TB) report.Report { return qualification() }
