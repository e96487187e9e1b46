package render_test

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/watchmatrix/watchmatrix/tools/watchmatrix/internal/render"
)

func TestEveryFormatShowsWhatWasTriedAgain(t *testing.T) {
	scenario, swept := pass(bookmarks), pass("sweep/resource")
	scenario.Retries, scenario.Resent = []string{"the <b>moment</b> passed", "the server was away"}, 2
	swept.Resource, swept.Retries, swept.Resent = "pods", []string{"a watch closed early"}, 1
	expectEverywhere(NewWithT(t), renderAll(t, reportOf(cellOf("1.35", "3.6", scenario, swept)), render.Options{}),
		"with-bookmarks was retried: the <b>moment</b> passed", "with-bookmarks was retried: the server was away",
		"pods was retried: a watch closed early", "3 requests had to be sent again")
}
