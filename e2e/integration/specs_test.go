package integration

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"testing"
	"time"

	"github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/watchmatrix/watchmatrix/e2e/specs"
	"github.com/watchmatrix/watchmatrix/scenarios"
)

// userSuiteVariable holds a kubeconfig, and makes the test binary a user's Ginkgo suite, of which a process can run only one.
const userSuiteVariable = "WATCHMATRIX_TEST_USER_SUITE"

// runUserSuite registers scenarios that print their names as they start. "flaky" fails the first time.
func runUserSuite(kubeconfig string) (passed bool) {
	var list []scenarios.Scenario
	for _, name := range []string{"flaky", "background", "plain"} {
		attempts := 0
		scenario := scenarios.Custom{Name: name, Run: func(_ context.Context, g Gomega, _ *rest.Config, _ string) {
			attempts++
			fmt.Printf("<started %s>\n", name)
			g.Expect(name != "flaky" || attempts > 1).To(BeTrue())
		}}.Scenario()
		scenario.Background = name != "plain"
		list = append(list, scenario)
	}
	var session *scenarios.Session
	ginkgo.BeforeSuite(func(ctx context.Context) {
		config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
		Expect(err).NotTo(HaveOccurred())
		session, err = scenarios.Open(ctx, scenarios.Target{Config: config})
		Expect(err).NotTo(HaveOccurred())
	})
	specs.Register(list, func() *scenarios.Session { return session }, nil)
	RegisterFailHandler(ginkgo.Fail)
	return ginkgo.RunSpecs(&testing.T{}, "mine")
}

func TestRegisterHonoursGinkgosFlags(t *testing.T) {
	kubeconfig := started(t, cellOn(t, "3.6"), processOptions(t)).Kubeconfig()
	for flag, want := range map[string]struct {
		started []string
		passes  bool
	}{
		"-ginkgo.v":                  {[]string{"plain", "background", "flaky"}, false},
		"-ginkgo.flake-attempts=2":   {[]string{"plain", "background", "flaky", "flaky"}, true},
		"-ginkgo.focus=plain":        {[]string{"plain"}, true},
		"-ginkgo.focus=background":   {[]string{"background"}, true},
		"-ginkgo.skip=flaky":         {[]string{"plain", "background"}, true},
		"-ginkgo.label-filter=other": {nil, true},
		"-ginkgo.dry-run":            {nil, true},
	} {
		t.Run(flag, func(t *testing.T) {
			g := NewWithT(t)
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			suite := exec.CommandContext(ctx, os.Args[0], flag)
			suite.Env = append(os.Environ(), userSuiteVariable+"="+kubeconfig)

			output, err := suite.CombinedOutput()

			g.Expect(ctx.Err()).NotTo(HaveOccurred(), "it hangs:\n%s", output)
			var names []string
			for _, match := range regexp.MustCompile(`<started (\w+)>`).FindAllStringSubmatch(string(output), -1) {
				names = append(names, match[1])
			}
			g.Expect(names).To(ConsistOf(want.started), "%s", output)
			g.Expect(err == nil).To(Equal(want.passes), "%s", output)
		})
	}
}
