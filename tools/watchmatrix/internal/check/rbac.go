package check

import (
	"context"
	"fmt"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"github.com/watchmatrix/watchmatrix/internal/permissions"
	"github.com/watchmatrix/watchmatrix/scenarios"
)

// rbacName is that of the roles, and of the service account and its namespace.
const rbacName = "watchmatrix"

// RBAC gives the manifests for a check that runs these scenarios. RBAC cannot allow all types but some, so it asks each
// cluster which it serves.
func (f *Fleet) RBAC(ctx context.Context, list []scenarios.Scenario) (string, error) {
	g := grants{options: f.Options, needed: scenarios.PermissionsFor(list)}
	for _, c := range f.Clusters {
		err := c.Connect(ctx)
		if c.disconnect(); err != nil {
			return "", fmt.Errorf("asking which resources %s serves: %w", c.Name(), err)
		}
		g.include(c)
	}
	var text strings.Builder
	text.WriteString("# The permissions of \"watchmatrix check\". Apply them with: kubectl apply -f FILE\n")
	for _, object := range g.objects() {
		manifest, err := yaml.Marshal(object)
		if err != nil {
			return "", fmt.Errorf("writing a manifest: %w", err)
		}
		fmt.Fprintf(&text, "---\n%s", manifest)
	}
	return text.String(), nil
}

// grants are the types that the manifests name.
type grants struct {
	options Options
	needed  scenarios.Permissions
	// listed may be read everywhere, and confined only in a namespace that holds nothing of anyone else's.
	listed, confined []schema.GroupResource
	// The user's own types, for --write.
	namespaced, clusterScoped []schema.GroupResource
}

// include adds a cluster's types. One that holds credentials may be read everywhere only if the user has named it.
func (g *grants) include(c *Cluster) {
	resources, named := c.chosen, len(c.chosen) > 0
	if !named {
		resources = c.served
	}
	for _, resource := range resources {
		t := resource.Resource.GroupResource()
		switch secret := permissions.HoldCredentials(t); {
		case t.Resource == rbacv1.ResourceAll || t.Group == rbacv1.APIGroupAll:
			c.logf("%s is unavailable, so its types are left out", resource.Name)
			continue
		case secret && named:
			c.logf("these allow reading all %s, as they were named", resource.Name)
		case secret && resource.ClusterScoped:
			c.logf("%s may hold credentials and lie in no namespace, so they are left out: check will skip them", resource.Name)
			continue
		case secret:
			g.confined = append(g.confined, t)
			continue
		}
		if g.listed = append(g.listed, t); named && resource.ClusterScoped {
			g.clusterScoped = append(g.clusterScoped, t)
		} else if named {
			g.namespaced = append(g.namespaced, t)
		}
	}
}

func (g grants) objects() []metav1.Object {
	m := newManifests(g.options.As)
	m.grant(rbacName+"-read", "", g.readRules())
	if len(g.confined) > 0 {
		m.namespace(permissions.ReadNamespace)
		// An object gives the probe something to watch.
		m.core("Secret", rbacName, permissions.ReadNamespace)
		m.grant(rbacName+"-read", permissions.ReadNamespace, rulesFor(g.confined, "list", "watch"))
	}
	if g.needed.CRD == nil {
		return m.objects
	}
	verbs := []string{"get", "create", "patch", "delete"}
	m.objects = append(m.objects, g.needed.CRD)
	namespaces := slices.Compact(slices.Sorted(slices.Values(g.options.Namespaces)))
	if len(namespaces) == 0 {
		namespaces = permissions.WriteNamespaces()
		for _, name := range namespaces {
			m.namespace(name)
		}
	}
	for _, namespace := range namespaces {
		m.grant(rbacName+"-write", namespace, rulesFor(slices.Concat(g.needed.Write, g.namespaced), verbs...))
	}
	if len(g.clusterScoped) > 0 {
		m.grant(rbacName+"-write", "", rulesFor(g.clusterScoped, verbs...))
	}
	return m.objects
}

func (g grants) readRules() []rbacv1.PolicyRule {
	return slices.Concat(
		rulesFor(slices.Concat(g.listed, g.needed.Watch), "list", "watch"),
		rulesFor(g.needed.Get, "get"),
		[]rbacv1.PolicyRule{{NonResourceURLs: []string{"/metrics"}, Verbs: []string{"get"}}})
}

// manifests are objects in the order in which they can be applied.
type manifests struct {
	subject rbacv1.Subject
	objects []metav1.Object
}

// newManifests are for that user, or else for a service account.
func newManifests(user string) *manifests {
	m := &manifests{subject: rbacv1.Subject{Kind: rbacv1.UserKind, APIGroup: rbacv1.GroupName, Name: user}}
	if user == "" {
		m.subject = rbacv1.Subject{Kind: rbacv1.ServiceAccountKind, Namespace: rbacName, Name: rbacName}
		m.namespace(rbacName)
		m.core("ServiceAccount", rbacName, rbacName)
	}
	return m
}

func (m *manifests) core(kind, name, namespace string) {
	m.objects = append(m.objects, &metav1.PartialObjectMetadata{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: kind}, ObjectMeta: metav1.ObjectMeta{Name: name, Namespace: namespace},
	})
}

func (m *manifests) namespace(name string) {
	// Every object in a namespace comes after it.
	if !slices.ContainsFunc(m.objects, func(o metav1.Object) bool { return o.GetNamespace() == name }) {
		m.core("Namespace", name, "")
	}
}

// grant is cluster-wide with no namespace. A Role and its binding have the fields of the cluster-wide ones.
func (m *manifests) grant(name, namespace string, rules []rbacv1.PolicyRule) {
	kind, meta, version := "Role", metav1.ObjectMeta{Name: name, Namespace: namespace}, rbacv1.SchemeGroupVersion.String()
	if namespace == "" {
		kind = "ClusterRole"
	}
	m.objects = append(m.objects,
		&rbacv1.Role{TypeMeta: metav1.TypeMeta{APIVersion: version, Kind: kind}, ObjectMeta: meta, Rules: rules},
		&rbacv1.RoleBinding{
			TypeMeta: metav1.TypeMeta{APIVersion: version, Kind: kind + "Binding"}, ObjectMeta: meta,
			RoleRef: rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: kind, Name: name}, Subjects: []rbacv1.Subject{m.subject},
		})
}

// rulesFor gives a rule for each group.
func rulesFor(types []schema.GroupResource, verbs ...string) (rules []rbacv1.PolicyRule) {
	for _, t := range types {
		i := slices.IndexFunc(rules, func(rule rbacv1.PolicyRule) bool { return rule.APIGroups[0] == t.Group })
		if i < 0 {
			rules = append(rules, rbacv1.PolicyRule{APIGroups: []string{t.Group}, Resources: []string{t.Resource}, Verbs: verbs})
		} else if !slices.Contains(rules[i].Resources, t.Resource) {
			rules[i].Resources = append(rules[i].Resources, t.Resource)
		}
	}
	return rules
}
