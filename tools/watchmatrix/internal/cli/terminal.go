package cli

import (
	"io"
	"os"

	"golang.org/x/term"

	"github.com/watchmatrix/watchmatrix/tools/watchmatrix/internal/progress"
)

// terminalSize is nil unless the stream is a terminal that understands escape sequences.
func (a *app) terminalSize(stream io.Writer) progress.Size {
	file, ok := stream.(*os.File)
	if !ok || !term.IsTerminal(int(file.Fd())) || a.getenv("TERM") == "dumb" {
		return nil
	}
	return func() (columns, rows int) {
		columns, rows, err := term.GetSize(int(file.Fd()))
		if err != nil || columns == 0 || rows == 0 {
			return 80, 24 // as in a container whose terminal was never given a size
		}
		return columns, rows
	}
}

// colourful tells whether results may be printed in colour.
func (a *app) colourful() bool {
	return a.terminalSize(a.stdout) != nil && a.getenv("NO_COLOR") == ""
}
