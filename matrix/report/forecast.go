package report

// Outlook is the verdict of a forecast, or of one component.
type Outlook string

// The outlooks.
const (
	Safe    Outlook = "safe"
	Breaks  Outlook = "breaks"
	Unknown Outlook = "unknown"
)

// Forecast is what a check expects of a cluster once its API servers are upgraded. Nothing in it ran at that version.
type Forecast struct {
	// To is the version of Kubernetes that was asked about.
	To string `json:"to"`
	// Verdict is the worst of the prospects.
	Verdict Outlook `json:"verdict"`
	// Prospects are in the order in which their fixes are to be applied.
	Prospects []Prospect `json:"prospects,omitempty"`
	// Steps are all that the upgrade takes, in a safe order.
	Steps []UpgradeStep `json:"steps,omitempty"`
	// EtcdMembers has each member's version, if the check had access to etcd.
	EtcdMembers []string `json:"etcdMembers,omitempty"`
}

// UpgradeStep is one thing to do.
type UpgradeStep struct {
	Part Role `json:"part,omitempty"`
	// To is the version that the step takes etcd or the API servers to. It is empty for any other fix.
	To     string `json:"to,omitempty"`
	Action string `json:"action"`
	Reason string `json:"reason"`
}

// Prospect is the forecast for one component.
type Prospect struct {
	Part    Role    `json:"part,omitempty"`
	Verdict Outlook `json:"verdict"`
	// Reason is the evidence for safe, the requests and clients for breaks, and what is missing for unknown.
	Reason string `json:"reason"`
	// Remedy is the fix, or what would supply the missing evidence.
	Remedy string `json:"remedy,omitempty"`
}
