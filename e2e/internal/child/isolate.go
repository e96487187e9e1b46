package child

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
)

// namesCluster matches the variables by which a pod, client-go, fabric8, Helm, Terraform and Ansible find a cluster.
var namesCluster = regexp.MustCompile(`^(KUBERNETES_(SERVICE_|PORT|MASTER=|AUTH_|CERTS_|KUBECONFIG)|HELM_KUBE|KUBE_(CONFIG|CTX|HOST=|TOKEN=)|K8S_AUTH_)`)

// isolate gives an environment in which a program that ignores KUBECONFIG finds that cluster all the same, and no
// other. Once the program has ended, cleanUp ends what it has left running and empties its home.
func isolate(env []string, stateDir string) (isolated []string, cleanUp func(), err error) {
	realHome := lookUp(env, "HOME")
	if realHome == "" {
		if account, err := user.Current(); err == nil {
			realHome = account.HomeDir
		}
	}
	home, err := newHome(stateDir, realHome, lookUp(env, "KUBECONFIG"))
	if err != nil {
		return nil, nil, fmt.Errorf("making its home folder: %w", err)
	}
	direct := strings.TrimPrefix(cmp.Or(lookUp(env, "no_proxy"), lookUp(env, "NO_PROXY"))+","+Loopback, ",")
	mark := markOf(stateDir) + rand.Text()
	isolated = slices.Concat(slices.DeleteFunc(slices.Clone(env), namesCluster.MatchString), cacheVariables(env, realHome),
		[]string{"HOME=" + home.dir, "NO_PROXY=" + direct, "no_proxy=" + direct, mark})
	return isolated, func() {
		killMarked(mark)
		home.leave()
	}, nil
}

// lookUp gives a variable's last value, as exec.Cmd does.
func lookUp(env []string, name string) string {
	for _, variable := range slices.Backward(env) {
		if value, found := strings.CutPrefix(variable, name+"="); found {
			return value
		}
	}
	return ""
}

// cacheVariables name the folders whose path must not change from run to run: Go and Cargo would compile everything
// again, and podman would refuse its own storage.
func cacheVariables(env []string, realHome string) (variables []string) {
	if realHome == "" {
		return nil
	}
	defaults := map[string]string{"CARGO_HOME": ".cargo", "RUSTUP_HOME": ".rustup"}
	if !goEnvSets("GOPATH") {
		defaults["GOPATH"] = "go"
	}
	if runtime.GOOS != "darwin" {
		defaults["XDG_CACHE_HOME"], defaults["XDG_CONFIG_HOME"], defaults["XDG_DATA_HOME"] = ".cache", ".config", ".local/share"
	}
	for name, path := range defaults {
		if lookUp(env, name) == "" {
			variables = append(variables, name+"="+filepath.Join(realHome, path))
		}
	}
	return variables
}

// goEnvSets tells whether "go env -w" has set a variable, which one in the environment would override.
func goEnvSets(name string) bool {
	config, _ := os.UserConfigDir()
	text, _ := os.ReadFile(cmp.Or(os.Getenv("GOENV"), filepath.Join(config, "go", "env")))
	return lookUp(strings.Split(string(text), "\n"), name) != ""
}
