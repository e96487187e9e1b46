package matrix

import (
	"regexp"
	"testing"
)

func TestNamesInOtherScriptsGetIDsOfTheirOwn(t *testing.T) {
	one, other := Cell{Name: "прокси"}.ID(), Cell{Name: "代理"}.ID()
	if one == other || !regexp.MustCompile(`_[0-9a-f]{8}$`).MatchString(string(one)) {
		t.Errorf("got %s and %s", one, other)
	}
}
