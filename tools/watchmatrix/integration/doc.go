// Package integration tests the built watchmatrix program on real servers, as a user runs it.
// A file's name begins with its subject: run, check, client, doctor, kind or github_actions.
//
// It is one package so that the program is built once, and so that go test's limit on parallel tests holds for all of them.
package integration
