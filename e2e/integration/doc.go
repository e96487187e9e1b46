// Package integration tests e2e on real servers: starting a cell, the e2e-framework provider, and the Ginkgo suite.
package integration
