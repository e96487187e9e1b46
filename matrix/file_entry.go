package matrix

import (
	"cmp"
	"errors"

	"go.yaml.in/yaml/v3"
)

// An entry is the top level of a file or an item of include: versions to pair, and the settings of those cells.
type entry struct {
	versions grid
	settings Cell
	clients  []Client
	// dir is where relative paths start.
	dir string
}

func (e entry) cells() ([]Cell, error) {
	switch {
	case len(e.clients) > 0:
		return e.versions.withClients(e.settings, e.clients)
	case !e.versions.hasServer():
		return nil, errors.New(`there is no "kubernetes" or "kcp": add one, such as "kubernetes: 1.33"`)
	case !e.versions.hasStore():
		return nil, errors.New(`there is no "etcd" or "kine": add one, such as "etcd: 3.6"`)
	}
	return e.versions.cells(e.settings)
}

type entryKeys struct {
	gridKeys       `yaml:",inline"`
	Name           scalar                       `yaml:"name"`
	ProgressNotify scalar                       `yaml:"progressNotify"`
	APIServerArgs  list[scalar]                 `yaml:"apiserverArgs"`
	EtcdArgs       list[scalar]                 `yaml:"etcdArgs"`
	KineArgs       list[scalar]                 `yaml:"kineArgs"`
	Binaries       mapping[binariesKeys]        `yaml:"binaries"`
	Images         mapping[imagesKeys]          `yaml:"images"`
	EtcdProxy      scalar                       `yaml:"etcdProxy"`
	EtcdAuth       scalar                       `yaml:"etcdAuth"`
	EtcdMembers    countOrMembers               `yaml:"etcdMembers"`
	Front          scalar                       `yaml:"front"`
	APIService     apiServiceOrFalse            `yaml:"apiService"`
	Aggregated     scalar                       `yaml:"aggregated"`
	Upgrade        mapping[upgradeKeys]         `yaml:"upgrade"`
	Seed           scalar                       `yaml:"seed"`
	Duration       scalar                       `yaml:"duration"`
	Clients        list[mapping[clientKeys]]    `yaml:"clients"`
	Suites         list[scalar]                 `yaml:"suites"`
	Focus          list[scalar]                 `yaml:"focus"`
	KnownIssues    list[mapping[cellIssueKeys]] `yaml:"knownIssues"`
}

type binariesKeys struct {
	APIServer scalar `yaml:"apiserver"`
	KCP       scalar `yaml:"kcp"`
	Etcd      scalar `yaml:"etcd"`
	Kine      scalar `yaml:"kine"`
}

type imagesKeys struct {
	Node scalar `yaml:"node"`
	Etcd scalar `yaml:"etcd"`
}

type upgradeKeys struct {
	To               scalar                  `yaml:"to"`
	Kubernetes       scalar                  `yaml:"kubernetes"`
	Steps            list[mapping[stepKeys]] `yaml:"steps"`
	SkipRestart      scalar                  `yaml:"skipRestart"`
	SkipRevisionBump scalar                  `yaml:"skipRevisionBump"`
}

// over gives the entry that these keys make of an inherited one. Flags and known issues are added, and all else is
// replaced. The name and the versions are not inherited, and suites and focus only together.
func (k entryKeys) over(e entry) (entry, error) {
	cell := &e.settings
	e.versions, cell.Name = grid{}, ""
	if k.Suites.isSet() || k.Focus.isSet() {
		cell.Suites, cell.Focus = nil, nil
	}
	if k.Clients.isSet() {
		e.clients = nil
	}
	if k.Upgrade.keys.Steps.isSet() {
		cell.Upgrade.Steps = nil
	}
	binaries, images, upgrade := k.Binaries.keys, k.Images.keys, k.Upgrade.keys
	err := cmp.Or(
		k.addTo(&e.versions),
		set(&cell.Name, k.Name, parseName),
		set(&cell.ProgressNotify, k.ProgressNotify, ParseProgressInterval),
		add(&cell.APIServerArgs, k.APIServerArgs, single(parseFlag)),
		add(&cell.EtcdArgs, k.EtcdArgs, single(parseFlag)),
		add(&cell.KineArgs, k.KineArgs, single(parseFlag)),
		set(&cell.Binaries.APIServer, binaries.APIServer, e.findProgram),
		set(&cell.Binaries.KCP, binaries.KCP, e.findProgram),
		set(&cell.Binaries.Etcd, binaries.Etcd, e.findProgram),
		set(&cell.Binaries.Kine, binaries.Kine, e.findProgram),
		set(&cell.Images.Node, images.Node, parseImage),
		set(&cell.Images.Etcd, images.Etcd, parseImage),
		set(&cell.EtcdProxy, k.EtcdProxy, parseBool),
		set(&cell.EtcdAuth, k.EtcdAuth, parseBool),
		k.EtcdMembers.replace(&cell.EtcdMembers),
		set(&cell.Front, k.Front, e.parseFront),
		k.APIService.replace(&cell.APIService, e.dir),
		set(&cell.Aggregated, k.Aggregated, parseAggregatedMode),
		set(&cell.Upgrade.To, upgrade.To, etcdAxis().parse),
		set(&cell.Upgrade.Kubernetes, upgrade.Kubernetes, kubernetesAxis().parse),
		addItems(&cell.Upgrade.Steps, upgrade.Steps, maxUpgradeSteps, parseStep),
		set(&cell.Upgrade.SkipRestart, upgrade.SkipRestart, parseBool),
		set(&cell.Upgrade.SkipRevisionBump, upgrade.SkipRevisionBump, parseBool),
		set(&cell.Seed, k.Seed, ParseSeed),
		set(&cell.Duration, k.Duration, ParseDuration),
		addItems(&e.clients, k.Clients, maxListItems, e.parseClient),
		add(&cell.Suites, k.Suites, parseWords),
		add(&cell.Focus, k.Focus, parseWords),
		addItems(&cell.KnownIssues, k.KnownIssues, maxListItems, parseCellIssue),
	)
	return e, err
}

type gridKeys struct {
	Kubernetes list[scalar] `yaml:"kubernetes"`
	KCP        list[scalar] `yaml:"kcp"`
	Etcd       list[scalar] `yaml:"etcd"`
	Kine       list[scalar] `yaml:"kine"`
}

func (k gridKeys) addTo(g *grid) error {
	return cmp.Or(
		add(&g.kubernetes, k.Kubernetes, ParseKubernetes),
		add(&g.kcp, k.KCP, ParseKCP),
		add(&g.etcd, k.Etcd, ParseEtcd),
		add(&g.kine, k.Kine, ParseKine),
	)
}

// countOrMembers is a list of etcd members, or just how many there are.
type countOrMembers struct {
	count   scalar
	members list[versionOrMember]
}

func (c *countOrMembers) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind == yaml.ScalarNode {
		return c.count.UnmarshalYAML(node)
	}
	return c.members.UnmarshalYAML(node)
}

func (c countOrMembers) replace(members *[]EtcdMember) error {
	if !c.members.isSet() {
		return set(members, c.count, parseMemberCount)
	}
	*members = nil
	return addItems(members, c.members, maxEtcdMembers, parseMember)
}

type memberKeys struct {
	Version       scalar `yaml:"version"`
	AdvertiseHost scalar `yaml:"advertiseHost"`
}

// versionOrMember is an etcd member, or just its version.
type versionOrMember struct{ mapping[memberKeys] }

func (v *versionOrMember) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind == yaml.ScalarNode {
		return v.keys.Version.UnmarshalYAML(node)
	}
	return v.mapping.UnmarshalYAML(node)
}

func parseMember(item versionOrMember) ([]EtcdMember, error) {
	var member EtcdMember
	err := cmp.Or(
		set(&member.Version, item.keys.Version, etcdAxis().parse),
		set(&member.AdvertiseHost, item.keys.AdvertiseHost, parseHost),
	)
	return []EtcdMember{member}, err
}

type clientKeys struct {
	Name        scalar                       `yaml:"name"`
	Run         scalar                       `yaml:"run"`
	Verify      scalar                       `yaml:"verify"`
	Resource    scalar                       `yaml:"resource"`
	Sample      scalar                       `yaml:"sample"`
	Apply       list[scalar]                 `yaml:"apply"`
	Workload    scalar                       `yaml:"workload"`
	Restart     scalar                       `yaml:"restart"`
	KnownIssues list[mapping[cellIssueKeys]] `yaml:"knownIssues"`
}

func (e entry) parseClient(item mapping[clientKeys]) ([]Client, error) {
	k, client := item.keys, Client{Dir: e.dir}
	if !k.Name.isSet() || !k.Run.isSet() {
		return nil, errorAt(item.line, `a client needs a "name" and a shell line to "run"`)
	}
	err := cmp.Or(
		set(&client.Name, k.Name, parseName),
		set(&client.Run, k.Run, parseNonEmpty),
		set(&client.Verify, k.Verify, parseNonEmpty),
		set(&client.Resource, k.Resource, parseNonEmpty),
		set(&client.Sample, k.Sample, parseNonEmpty),
		add(&client.Apply, k.Apply, single(parseNonEmpty)),
		set(&client.Workload, k.Workload, parseNonEmpty),
		set(&client.Restart, k.Restart, parseBool),
		addItems(&client.knownIssues, k.KnownIssues, maxListItems, parseCellIssue),
	)
	return []Client{client}, err
}
