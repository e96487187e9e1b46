package rig

import (
	"fmt"
	"slices"
	"strings"

	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/history"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/wire"
)

// Create makes an object, whose name sorts after all others.
func (c *Copy) Create() history.RV {
	name := fmt.Sprintf("%s%02d", c.objects.prefix, len(c.names)+1)
	c.names = append(c.names, name)
	rv, err := c.objects.create(c.ctx, name)
	return c.wrote("create", name, rv, err)
}

// Touch updates an object that nothing else happens to.
func (c *Copy) Touch() history.RV { return c.update(c.names[0], 0) }

// Enlarge makes an object 1 MB large.
func (c *Copy) Enlarge() history.RV { return c.update(c.names[1], largeBytes) }

// Change updates one object and creates another. Nothing later touches them, so a program that misses this stays wrong.
func (c *Copy) Change() history.RV {
	c.update(c.names[1], 0)
	return c.Create()
}

func (c *Copy) update(name string, padding int) history.RV {
	rv, err := c.objects.update(c.ctx, name, padding)
	return c.wrote("update", name, rv, err)
}

func (c *Copy) wrote(verb, name string, rv history.RV, err error) history.RV {
	if err != nil {
		c.Errorf("%v", err)
	}
	if len(c.names) > seeds || verb != "create" {
		c.way.notef(report.MomentWrite, "%s %s, stored at %s", verb, name, rv)
	}
	return rv
}

// Delete deletes one of the first objects. It can be called twice.
func (c *Copy) Delete() {
	name := c.names[2]
	if _, exists := c.objects.written[name]; !exists {
		name = c.names[3]
	}
	delete(c.objects.written, name)
	c.way.notef(report.MomentWrite, "delete %s", name)
	var stored struct{ Metadata struct{ Finalizers []string } }
	c.Must(c.bench.Client.Do(c.ctx, wire.Request{Path: c.objects.in.Path(name)}, &stored), "reading "+name)
	if finalizers := stored.Metadata.Finalizers; c.bench.Verify != nil && len(finalizers) > 0 {
		// A controller that is robbed of its finalizer cannot be blamed for what it leaves behind.
		c.Notef("a deleted object waited for its finalizer %s, so the program could not miss that it went", strings.Join(finalizers, ", "))
		c.names[slices.Index(c.names, name)] = ""
		c.Must(c.objects.in.Delete(c.ctx, name), "deleting "+name)
		return
	}
	c.Must(remove(c.ctx, c.objects.in, name), "deleting "+name)
}
