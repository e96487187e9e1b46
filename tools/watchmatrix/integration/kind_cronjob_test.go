//go:build external

package integration

import (
	"os"
	"regexp"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

// cronJobScript runs the documented commands under --exec. There is no registry, so the node gets the image straight from the engine.
const cronJobScript = `set -euo pipefail
node() { podman exec --interactive "$KIND_CLUSTER_NAME-control-plane" "$@"; }
kubectl() {
	if [[ $1 == apply && $3 != - ]]; then kubectl apply -f - <"$3"; else node kubectl --kubeconfig /etc/kubernetes/admin.conf "$@"; fi
}
docker() {
	if [[ $1 == push ]]; then podman save "$2" | node ctr --namespace k8s.io images import -; else podman "$@"; fi
}

kubectl create namespace watchmatrix
kubectl label namespace watchmatrix pod-security.kubernetes.io/enforce=restricted
source ./documented.sh
kubectl run lax --image none --namespace watchmatrix --dry-run=server --overrides '{"spec": {"serviceAccountName": "watchmatrix"}}' 2>refusal || true

for _ in {1..200}; do
	kubectl get job first --namespace watchmatrix --output 'jsonpath={.status.conditions[*].type}' >conditions
	grep -q 'Complete\|Failed' conditions && break
	sleep 2
done
kubectl describe job,pod --namespace watchmatrix
kubectl logs job/first --namespace watchmatrix | tee job.log
`

func TestOnKindTheDocumentedCronJobSucceedsInARestrictedNamespace(t *testing.T) {
	u := newKindUser(t)
	page, err := os.ReadFile("../../../docs/check.md")
	u.Expect(err).NotTo(HaveOccurred())
	_, section, _ := strings.Cut(string(page), "### In a CronJob")
	for language, file := range map[string]string{"dockerfile": "Dockerfile", "yaml": "cronjob.yaml", "sh": "documented.sh"} {
		block := regexp.MustCompile("(?s)```" + language + "\n(.*?)```").FindStringSubmatch(section)
		u.Expect(block).NotTo(BeEmpty(), file)
		u.write(file, block[1])
	}
	u.run(0, "cp '"+program()+"' watchmatrix")
	u.write("cronjob.sh", cronJobScript)
	version := strings.Fields(u.podman("images --format '{{.Tag}}' localhost/watchmatrix/node"))[0]

	status := u.start(onKind + " --etcd 3.6 --k8s " + version + " --exec 'bash cronjob.sh >script.log 2>&1'").status()

	t.Log(u.text("script.log"))
	u.Expect(status).To(BeZero(), u.text("_artifacts", "report.md"))
	u.Expect(u.text("refusal")).To(ContainSubstring(`violates PodSecurity "restricted`))
	u.Expect(u.text("conditions")).To(ContainSubstring("Complete"))
	u.Expect(u.text("job.log")).To(And(ContainSubstring("LIST and WATCH work"), Not(ContainSubstring("forbidden"))))
}
