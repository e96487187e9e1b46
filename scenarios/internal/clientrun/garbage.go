package clientrun

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/watchmatrix/watchmatrix/scenarios/internal/wire"
)

// collectorLimit is well above the 30 s between the garbage collector's looks at which types there are.
const collectorLimit = 2 * time.Minute

// awaitGarbageCollector returns once an object has been collected whose owner, of the program's type, does not exist.
func (r *Runner) awaitGarbageCollector(ctx context.Context) error {
	if err := r.program.StartGarbageCollector(ctx); err != nil {
		return err
	}
	const namespace = "watchmatrix-garbage"
	if err := r.cluster.ensureNamespace(ctx, namespace, nil); err != nil {
		return err
	}
	// No program has a use for this type.
	in := wire.Collection{Client: r.cluster.client, Resource: corev1.SchemeGroupVersion.WithResource("podtemplates"), Namespace: namespace}
	owner := kindOf(r.types[0].resource)
	orphan := corev1.PodTemplate{
		ObjectMeta: metav1.ObjectMeta{GenerateName: "orphan-", OwnerReferences: []metav1.OwnerReference{
			{APIVersion: owner.GroupVersion().String(), Kind: owner.Kind, Name: "gone", UID: uuid.NewUUID()},
		}},
		Template: corev1.PodTemplateSpec{Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "none", Image: "none"}}}},
	}
	// The collector backs off from an owner of a type that it does not know yet, so each try is a new object.
	var last string
	err := wait.PollUntilContextTimeout(ctx, time.Second/2, collectorLimit, true, func(ctx context.Context) (bool, error) {
		if last != "" {
			if err := in.Delete(ctx, last); wire.Code(err) == http.StatusNotFound {
				return true, nil
			}
		}
		created, err := in.Object(ctx, wire.Request{Method: http.MethodPost, Path: in.Path(), Body: orphan})
		last = created.Name
		return false, err
	})
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("the garbage collector has not collected an orphan of a %s in %s", owner.Kind, collectorLimit)
	}
	return err
}

// ensureGarbageCollector does that once.
func (r *Runner) ensureGarbageCollector(ctx context.Context) error {
	r.collectorOnce.Do(func() { r.collectorErr = r.awaitGarbageCollector(ctx) })
	return r.collectorErr
}
