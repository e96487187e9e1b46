// Package integration runs the scenarios on real servers, and injects the faults that each must catch.
package integration
