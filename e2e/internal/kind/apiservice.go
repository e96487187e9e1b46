package kind

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/watchmatrix/watchmatrix/e2e/internal/child"
	"github.com/watchmatrix/watchmatrix/e2e/internal/cluster"
	"github.com/watchmatrix/watchmatrix/internal/logtail"
	"github.com/watchmatrix/watchmatrix/internal/xslices"
)

const (
	// installLimit and availableLimit allow for images that are pulled.
	installLimit, availableLimit = 5 * time.Minute, 3 * time.Minute
	// restartGrace, in seconds, is short, as a server with open watches would otherwise linger.
	restartGrace = 2
)

// apiService is the user's aggregated API server, which runs in pods.
type apiService struct {
	*cluster.APIService
	core    typedcorev1.CoreV1Interface
	logPath string

	// mu is held during a restart. restarts has those of each pod's containers when the server last became available.
	mu       sync.Mutex
	restarts map[types.UID]int32
}

func (c *kindCluster) installAPIService(ctx context.Context) (err error) {
	asked, s := c.spec.Cell.APIService, &apiService{logPath: filepath.Join(c.spec.LogDir, cluster.APIServiceLog+".log")}
	if s.APIService, err = cluster.NewAPIService(c.spec.Cell, c.admin); err != nil {
		return err
	}
	if s.core, err = typedcorev1.NewForConfig(c.admin); err != nil {
		return fmt.Errorf("making a client for the API server: %w", err)
	}
	for _, image := range asked.Images {
		if err := c.node.load(ctx, Image{Name: image}, nameInNode(image)); err != nil {
			return err
		}
	}
	if err := c.runInstall(ctx); err != nil {
		return err
	}
	c.service = s
	if err := s.await(ctx); err != nil {
		return err
	}
	if err := s.Accept(ctx); err != nil {
		return fmt.Errorf("%w\n%s", err, s.lastOutput(ctx))
	}
	return nil
}

// nameInNode is what the kubelet makes of a short name, whatever the engine does.
func nameInNode(image string) string {
	reference, err := name.ParseReference(image)
	if err != nil {
		return image
	}
	return strings.TrimPrefix(reference.Name(), "index.")
}

func (c *kindCluster) runInstall(ctx context.Context) error {
	asked, path := c.spec.Cell.APIService, filepath.Join(c.spec.LogDir, cluster.APIServiceLog+"-install.log")
	log, err := os.Create(path)
	if err != nil {
		return fmt.Errorf("opening the log of apiService.install: %w", err)
	}
	defer log.Close()
	ctx, cancel := context.WithTimeoutCause(ctx, installLimit, fmt.Errorf("it had not ended after %s", installLimit))
	defer cancel()
	env := []string{"KUBECONFIG=" + c.adminKubeconfig(), "KIND_CLUSTER_NAME=" + c.spec.Name, "WATCHMATRIX_LOG_DIR=" + c.spec.LogDir}
	if err := (child.Shell{Line: asked.Install, Dir: asked.Dir, StateDir: c.spec.StateDir}).Run(ctx, env, log, nil); err != nil {
		return fmt.Errorf("apiService.install failed: %w\n%s", errors.Join(err, context.Cause(ctx)), logtail.Quote(path, logtail.Read(path, 0)))
	}
	return nil
}

// pods are those behind the Services of all versions, which may each have a server of their own.
func (s *apiService) pods(ctx context.Context) (all []corev1.Pod, err error) {
	for _, version := range s.Versions() {
		pods, failure := s.podsOf(ctx, version)
		err = errors.Join(err, failure)
		all = append(all, xslices.Filter(pods, func(pod corev1.Pod) bool {
			return !slices.ContainsFunc(all, func(seen corev1.Pod) bool { return seen.UID == pod.UID })
		})...)
	}
	return all, err
}

func (s *apiService) podsOf(ctx context.Context, version schema.GroupVersion) ([]corev1.Pod, error) {
	registration, err := s.Registration(ctx, version)
	if err != nil {
		return nil, err
	}
	at, _, _ := unstructured.NestedMap(registration.Object, "spec", "service")
	if at == nil {
		return nil, fmt.Errorf("the APIService %s names no Service, as that of a CRD does not", registration.GetName())
	}
	namespace := fmt.Sprint(at["namespace"])
	service, err := s.core.Services(namespace).Get(ctx, fmt.Sprint(at["name"]), metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	if len(service.Spec.Selector) == 0 {
		return nil, fmt.Errorf("the Service %s selects no pods", service.Name)
	}
	list, err := s.core.Pods(namespace).List(ctx, metav1.ListOptions{LabelSelector: labels.FormatLabels(service.Spec.Selector)})
	if err != nil {
		return nil, err
	}
	return list.Items, nil
}

// await returns once the server is available and its pods are new or ready. It gives up early on one that keeps crashing.
func (s *apiService) await(ctx context.Context) error {
	const crashLoop = 3
	waiting, cancel := context.WithTimeoutCause(ctx, availableLimit, fmt.Errorf("gave up after %s", availableLimit))
	defer cancel()
	waiting, giveUp := context.WithCancelCause(waiting)
	defer giveUp(nil)
	err := child.Poll(waiting, func(ctx context.Context) error {
		pods, err := s.pods(ctx)
		s.restarts = map[types.UID]int32{}
		for _, pod := range pods {
			if s.restarts[pod.UID] = restartsOf(pod); restartsOf(pod) >= crashLoop {
				giveUp(fmt.Errorf("the pod %s keeps crashing", pod.Name))
			}
			if pod.DeletionTimestamp != nil {
				err = fmt.Errorf("the pod %s is terminating", pod.Name)
			}
		}
		if err != nil {
			return err
		}
		return s.Available(ctx)
	})
	if err != nil {
		return fmt.Errorf("the apiService did not become available: %w\n%s", err, s.lastOutput(ctx))
	}
	return nil
}

func restartsOf(pod corev1.Pod) (restarts int32) {
	for _, container := range pod.Status.ContainerStatuses {
		restarts += container.RestartCount
	}
	return restarts
}

func (s *apiService) restart(ctx context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.saveLogs(ctx)
	pods, err := s.pods(ctx)
	for _, pod := range pods {
		err = errors.Join(err, s.core.Pods(pod.Namespace).Delete(ctx, pod.Name, *metav1.NewDeleteOptions(restartGrace)))
	}
	if err != nil {
		return fmt.Errorf("deleting the apiService's pods: %w", err)
	}
	return s.await(ctx)
}

// health leaves an API server that does not answer to the cluster's own check.
func (s *apiService) health(ctx context.Context) error {
	if !s.mu.TryLock() {
		return nil
	}
	defer s.mu.Unlock()
	asking, cancel := context.WithTimeout(ctx, pingTimeout)
	defer cancel()
	pods, _ := s.pods(asking)
	if died := xslices.Filter(pods, func(pod corev1.Pod) bool { return restartsOf(pod) > s.restarts[pod.UID] || hasEnded(pod) }); len(died) > 0 {
		return fmt.Errorf("the apiService died in the pod %s\n%s", died[0].Name, s.lastOutput(ctx))
	}
	return nil
}

func hasEnded(pod corev1.Pod) bool {
	return pod.DeletionTimestamp == nil && slices.ContainsFunc(pod.Status.ContainerStatuses, func(c corev1.ContainerStatus) bool { return c.State.Terminated != nil })
}

func (s *apiService) lastOutput(ctx context.Context) string {
	s.saveLogs(ctx)
	return logtail.QuoteServer(s.logPath, logtail.Read(s.logPath, 0))
}

// saveLogs appends what each container has printed, the first one last, or else why it has not. What cannot be had is left out.
func (s *apiService) saveLogs(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), askTimeout)
	defer cancel()
	log, err := os.OpenFile(s.logPath, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return
	}
	defer log.Close()
	pods, _ := s.pods(ctx)
	for _, pod := range pods {
		for _, container := range slices.Backward(pod.Spec.Containers) {
			for _, previous := range []bool{true, false} {
				text, err := s.core.Pods(pod.Namespace).GetLogs(pod.Name, &corev1.PodLogOptions{Container: container.Name, Previous: previous}).DoRaw(ctx)
				if err == nil || !previous {
					fmt.Fprintf(log, "==> %s/%s <==\n%s\n", pod.Name, container.Name, text)
				}
			}
		}
	}
}
