package kind

import (
	"context"
	"fmt"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/watchmatrix/watchmatrix/e2e/internal/process"
)

// tokenLife allows for a cluster that is kept.
const tokenLife = 30 * 24 * time.Hour

// startFront runs the user's reverse proxy on this machine, before the node's published port.
func (c *kindCluster) startFront(ctx context.Context) error {
	token, err := c.adminToken(ctx)
	if err != nil {
		return fmt.Errorf("making a token, which unlike a certificate passes a proxy: %w", err)
	}
	front, err := process.FrontOf(ctx, c.spec, c.ports.apiServer, c.admin, token)
	if err == nil {
		c.front = front
	}
	return err
}

func (c *kindCluster) adminToken(ctx context.Context) (string, error) {
	client, err := kubernetes.NewForConfig(c.admin)
	if err != nil {
		return "", err
	}
	meta, accounts := metav1.ObjectMeta{Name: "watchmatrix-admin"}, client.CoreV1().ServiceAccounts(metav1.NamespaceSystem)
	if _, err := accounts.Create(ctx, &corev1.ServiceAccount{ObjectMeta: meta}, metav1.CreateOptions{}); err != nil {
		return "", err
	}
	binding := &rbacv1.ClusterRoleBinding{
		ObjectMeta: meta, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: "cluster-admin"},
		Subjects: []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: metav1.NamespaceSystem, Name: meta.Name}},
	}
	if _, err := client.RbacV1().ClusterRoleBindings().Create(ctx, binding, metav1.CreateOptions{}); err != nil {
		return "", err
	}
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(tokenLife.Seconds()))}}
	if request, err = accounts.CreateToken(ctx, meta.Name, request, metav1.CreateOptions{}); err != nil {
		return "", err
	}
	return request.Status.Token, nil
}
