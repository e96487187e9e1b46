package matrix

import (
	"errors"
	"strings"
)

// Front is the user's own proxy, which stands between the API server and its clients.
type Front struct {
	// Run is a shell line that serves for as long as the cell lives.
	Run string `json:"run"`
	// Dir is where it runs. By default it is the working folder.
	Dir string `json:"dir,omitempty"`
}

// parseFront takes "false" for no front, so that an included cell can do without the one that it inherits.
func (e *entry) parseFront(line string) (Front, error) {
	switch line = strings.TrimSpace(line); {
	case strings.EqualFold(line, "false"):
		return Front{}, nil
	case line == "", strings.EqualFold(line, "true"), strings.ContainsRune(line, 0):
		return Front{}, errors.New("write the shell line that starts your proxy, such as ./start-nginx.sh, or false for none")
	}
	return Front{Run: line, Dir: e.dir}, nil
}

func describeFront(c Cell) string { return labelled("front", strings.Fields(c.Front.Run)...) }
