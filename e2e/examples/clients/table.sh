#!/bin/sh
# Replaces the grid on a page with a shortened copy of the grid in a run's report.md.
# Usage: table.sh REPORT PAGE
set -eu

report=${1:?name a report.md}
page=${2:?name the page}
grid='/^| k8s /,/^| its state /'

TABLE=$(sed -n "${grid}p" "$report" |
	sed -e 's/✅ PASS/pass/g' -e 's/❌ FAIL \([a-z-]*\) (known)/**\1**/g' -e 's/does not apply/–/g' -e 's/judged by //g' -e 's/its state/judged by/')
: "${TABLE:?$report has no grid of clients}"
export TABLE
text=$(awk '/^\| k8s / { print ENVIRON["TABLE"]; old = 1 } !/^\|/ { old = 0 } !old' "$page")
printf '%s\n' "$text" >"$page"
