package matrix

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/watchmatrix/watchmatrix/matrix/internal/yamlfile"
)

// Client is a program that watches. A cell that has one runs the client scenarios on it, in place of all others.
type Client struct {
	// Name becomes part of the cell's ID.
	Name string `json:"name"`
	// Run and Verify are shell lines. Verify, if set, exits 0 once a controller has done its work.
	Run    string `json:"run"`
	Verify string `json:"verify,omitempty"`
	// Dir is where they run, and where relative paths start. By default it is the working folder.
	Dir string `json:"dir,omitempty"`
	// Resource picks one of several types that the program watches.
	Resource string `json:"resource,omitempty"`
	// Sample is a file with a valid object of that type. Apply are files or folders of what the program needs.
	Sample string   `json:"sample,omitempty"`
	Apply  []string `json:"apply,omitempty"`
	// Restart starts the program again when it exits.
	Restart bool `json:"restart,omitempty"`

	// knownIssues hold for this program alone, and go to its cells.
	knownIssues []KnownIssue
}

// clientsInto replaces the clients that an entry has inherited, so that an empty list gives a cell with none.
func (e *entry) clientsInto() yamlfile.Reader {
	return func(value yamlfile.Value) error {
		e.clients = nil
		return yamlfile.Append(&e.clients, maxListItems, e.readClient)(value)
	}
}

func (e *entry) readClient(item yamlfile.Value) ([]Client, error) {
	client := Client{Dir: e.dir}
	err := item.Read(yamlfile.Fields{
		"name":        yamlfile.Scalar(&client.Name, parseName),
		"run":         yamlfile.Scalar(&client.Run, parseFilled),
		"verify":      yamlfile.Scalar(&client.Verify, parseFilled),
		"resource":    yamlfile.Scalar(&client.Resource, parseFilled),
		"sample":      yamlfile.Scalar(&client.Sample, parseFilled),
		"apply":       listInto(&client.Apply, single(parseFilled)),
		"restart":     yamlfile.Scalar(&client.Restart, yamlfile.ParseBool),
		"knownIssues": knownIssuesInto(&client.knownIssues),
	})
	if err == nil && (client.Name == "" || client.Run == "") {
		err = item.Errorf(`a client needs a "name" and a shell line to "run"`)
	}
	return []Client{client}, err
}

func parseFilled(text string) (string, error) {
	if text == "" {
		return "", errors.New("the value is empty: fill it in, or leave the key out")
	}
	return text, nil
}

// withClients gives each of the grid's cells once for each client. An axis with no versions has the newest stock one.
func (g grid) withClients(template Cell, clients []Client) ([]Cell, error) {
	stock := gridOf(Default())
	if !g.hasServer() {
		g.kubernetes = []Version{slices.MaxFunc(stock.kubernetes, Version.Compare)}
	}
	if !g.hasStore() {
		g.etcd = []Version{slices.MaxFunc(stock.etcd, Version.Compare)}
	}
	cells, err := g.cells(template)
	if err := cmp.Or(err, checkCellCount(len(cells)*len(clients))); err != nil {
		return nil, err
	}
	for i, client := range clients {
		if slices.ContainsFunc(clients[:i], func(other Client) bool { return slug(other.Name) == slug(client.Name) }) {
			return nil, fmt.Errorf("two clients are both called %q in a cell's ID", slug(client.Name))
		}
	}
	var all []Cell
	for _, cell := range cells {
		for _, client := range clients {
			tested := cell
			tested.Client, tested.KnownIssues = &client, slices.Concat(client.knownIssues, cell.KnownIssues)
			all = append(all, tested)
		}
	}
	return all, nil
}

func describeClient(c Cell) string {
	if c.Client == nil {
		return ""
	}
	parts := []string{
		"client " + c.Client.Run, labelled("resource", c.Client.Resource), labelled("sample", c.Client.Sample),
		labelled("apply", c.Client.Apply...), labelled("verify", c.Client.Verify), lineIf(c.Client.Restart, "started again when it exits"),
	}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "; ")
}
