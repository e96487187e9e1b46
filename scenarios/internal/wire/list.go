package wire

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"time"

	"github.com/watchmatrix/watchmatrix/scenarios/internal/history"
)

// Page is one answer to a LIST.
type Page struct {
	history.Snapshot
	Continue string
	// Delayed is set if the request was throttled or retried, so that its time says nothing of the server.
	Delayed bool
}

// List sends one LIST request.
func (c Collection) List(ctx context.Context, q Query) (Page, error) {
	return c.list(ctx, q, maxEvents)
}

// First lists one object, and keeps only one if the server sends more.
func (c Collection) First(ctx context.Context, q Query) (Page, error) {
	q.Limit = 1
	return c.list(ctx, q, 1)
}

func (c Collection) list(ctx context.Context, q Query, keep int) (Page, error) {
	page := Page{Snapshot: history.Snapshot{Sent: time.Now()}}
	err := c.Client.Read(ctx, c.Request(q), func(body io.Reader) error {
		page.Items = nil
		meta, err := readList(body, func(item object) error {
			o, err := item.summary(c.ByCluster)
			if err == nil && c.records(o.Key) && len(page.Items) < keep {
				page.Items = append(page.Items, o)
			}
			return err
		})
		if err != nil {
			return markMalformed(err)
		}
		page.Continue = meta.Continue
		page.RV, err = ParseRV(meta.ResourceVersion)
		return err
	})
	page.Answered, page.Delayed = time.Now(), traceOf(ctx).Stats().LastDelay.After(page.Sent)
	return page, err
}

// Labels gives the labels of each object by its name, and checks nothing else about the list.
func (c Collection) Labels(ctx context.Context, q Query) (labels map[string]map[string]string, err error) {
	q.Encoding = MetadataList
	err = c.Client.Read(ctx, c.Request(q), func(body io.Reader) error {
		labels = map[string]map[string]string{}
		_, err := readList(body, func(item object) error { labels[item.Metadata.Name] = item.Metadata.Labels; return nil })
		return markMalformed(err)
	})
	return labels, err
}

type listMeta struct{ ResourceVersion, Continue string }

// readList holds one item in memory at a time.
func readList(body io.Reader, each func(object) error) (meta listMeta, err error) {
	limited := &limitedReader{Reader: body, max: tooLargeError{"an item of the list", maxObjectBytes}}
	decoder := json.NewDecoder(limited)
	err = readEach(decoder, '{', func() error {
		field, err := decoder.Token()
		switch {
		case err != nil:
			return err
		case field == "metadata":
			return decoder.Decode(&meta)
		case field != "items":
			return decoder.Decode(new(json.RawMessage))
		}
		return readEach(decoder, '[', func() error {
			var item object
			limited.read = 0
			if err := decoder.Decode(&item); err != nil {
				return err
			}
			return each(item)
		})
	})
	return meta, err
}

// readEach calls read for each member of the next value, which must be null or start with the bracket.
func readEach(decoder *json.Decoder, bracket json.Delim, read func() error) error {
	token, err := decoder.Token()
	if err != nil || token == nil {
		return err
	}
	if token != bracket {
		return fmt.Errorf("%w: not a list", ErrMalformed)
	}
	for decoder.More() {
		if err := read(); err != nil {
			return err
		}
	}
	_, err = decoder.Token()
	return err
}
