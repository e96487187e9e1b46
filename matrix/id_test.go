package matrix

import (
	"regexp"
	"testing"

	"github.com/onsi/gomega"
)

func TestNamesInOtherScriptsGetIDsOfTheirOwn(t *testing.T) {
	one, other := Cell{Name: "прокси"}.ID(), Cell{Name: "代理"}.ID()
	if one == other || !regexp.MustCompile(`_[0-9a-f]{8}$`).MatchString(string(one)) {
		t.Errorf("got %s and %s", one, other)
	}
}

func TestANameGivesOneIDHoweverItsAccentsAreEncoded(t *testing.T) {
	for _, name := range []string{"R\u00e9glage lent", "Re\u0301glage lent", "reglage\u00a0lent"} {
		gomega.NewWithT(t).Expect(ids(cellsOf(t, oneCell+"name: "+name))).To(gomega.ConsistOf("k8s-1.33_etcd-3.6_reglage-lent"))
	}
}
