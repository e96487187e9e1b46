package pin

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/watchmatrix/watchmatrix/matrix"
)

func TestDerivedModuleCarriesOverWhatOnlyAMainModuleMaySay(t *testing.T) {
	g := NewWithT(t)
	version, err := matrix.ParseVersion("1.37.3")
	g.Expect(err).NotTo(HaveOccurred())
	goMod, err := Pin{Kubernetes, version}.goMod([]byte(`module k8s.io/kubernetes
go 1.26.0
godebug default=go1.26
require example.com/other v1.0.0
replace (
	k8s.io/api => ./staging/src/k8s.io/api
	example.com/other v1.0.0 => example.com/fork v1.0.1
)`))
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(string(goMod)).To(Equal(`module watchmatrix.invalid/pin
go 1.26.0
godebug default=go1.26
require k8s.io/kubernetes v1.37.3
replace k8s.io/api => k8s.io/api v0.37.3
replace example.com/other v1.0.0 => example.com/fork v1.0.1
`))
}
