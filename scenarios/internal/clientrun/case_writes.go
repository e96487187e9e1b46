package clientrun

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/history"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/wire"
)

// largeBytes is just under what a ConfigMap may hold.
const largeBytes = 1_000_000

// Create makes an object, whose name sorts after all others.
func (c *Case) Create() history.RV {
	name := fmt.Sprintf("%s%02d", c.writer.prefix, len(c.names)+1)
	c.names = append(c.names, name)
	rv, err := c.writer.create(c.Context(), name)
	if err != nil {
		c.Errorf("%v", err)
	}
	if len(c.names) > initialObjects {
		c.recorder.notef(report.MomentWrite, "create %s, stored at %s", name, rv)
	}
	return rv
}

// UpdateAndCreate writes two objects that nothing later touches, so a program that misses this stays wrong.
func (c *Case) UpdateAndCreate() history.RV {
	c.update(c.names[1], 0)
	return c.Create()
}

// Enlarge makes an object 1 MB large.
func (c *Case) Enlarge() history.RV { return c.update(c.names[1], largeBytes) }

// touch updates an object that nothing else happens to.
func (c *Case) touch() history.RV { return c.update(c.names[0], 0) }

func (c *Case) update(name string, padding int) history.RV {
	rv, err := c.writer.update(c.Context(), name, padding)
	if wire.Code(err) == http.StatusNotFound { // the program took it for an orphan
		rv, err = c.writer.create(c.Context(), name)
	}
	if err != nil {
		c.Errorf("%v", err)
	}
	c.recorder.notef(report.MomentWrite, "update %s, stored at %s", name, rv)
	return rv
}

// Delete deletes one of the initial objects. It can be called twice.
func (c *Case) Delete() {
	name, in := c.names[2], c.writer.collection
	if _, exists := c.writer.written[name]; !exists {
		name = c.names[3]
	}
	delete(c.writer.written, name)
	c.recorder.notef(report.MomentWrite, "delete %s", name)
	var stored struct{ Metadata struct{ Finalizers []string } }
	if err := in.Client.Do(c.Context(), wire.Request{Path: in.Path(name)}, &stored); wire.Code(err) != http.StatusNotFound {
		c.Must(err, "reading "+name)
	}
	if finalizers := stored.Metadata.Finalizers; c.verifyEnv != nil && len(finalizers) > 0 {
		// A controller that is robbed of its finalizer cannot be blamed for what it leaves behind.
		c.Notef("a deleted object waited for its finalizer %s, so the program could not miss that it went", strings.Join(finalizers, ", "))
		c.names[slices.Index(c.names, name)] = ""
		c.Must(in.Delete(c.Context(), name), "deleting "+name)
		return
	}
	c.Must(forceDelete(c.Context(), in, name), "deleting "+name)
}
