package wire

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	maxStatusBytes = 64 << 10
	maxMessage     = 400
)

// Status is an error that the server sent, as an HTTP status or as an ERROR event.
type Status struct {
	Code     int
	Message  string
	InStream bool

	retryAfter time.Duration
}

func (s *Status) Error() string {
	if s.InStream {
		return fmt.Sprintf("ERROR %d %q", s.Code, s.Message)
	}
	return fmt.Sprintf("HTTP %d %q", s.Code, s.Message)
}

// TooLarge tells whether the server's cache failed to reach a resourceVersion.
func (s *Status) TooLarge() bool {
	return strings.Contains(strings.ToLower(s.Message), "too large resource version")
}

// BlamesWebhook tells whether the server cannot read a type, as its CRD's conversion webhook fails.
func (s *Status) BlamesWebhook() bool { return strings.Contains(s.Message, "conversion webhook") }

// Code is the status code in err, or zero if the server sent none.
func Code(err error) int {
	if status, ok := errors.AsType[*Status](err); ok {
		return status.Code
	}
	return 0
}

func retryAfterIn(err error) time.Duration {
	if status, ok := errors.AsType[*Status](err); ok {
		return status.retryAfter
	}
	return 0
}

// IsTransient tells whether an error is one that a network or a gateway gives now and then in front of a healthy server.
func IsTransient(err error) bool {
	if status, ok := errors.AsType[*Status](err); ok {
		return status.Code >= http.StatusBadGateway && status.Code <= http.StatusGatewayTimeout && !status.TooLarge()
	}
	_, broke := errors.AsType[connectionError](err)
	return broke
}

// IsRedirect tells whether the answer was a redirect.
func IsRedirect(err error) bool { return Code(err)/100 == 3 }

// redirect leaves out the address's query, where a login page is given its secrets.
func redirect(response *http.Response) *Status {
	to := "no address"
	if location, err := response.Location(); err == nil {
		to = (&url.URL{Scheme: location.Scheme, Host: location.Host, Path: location.Path}).String()
	}
	return &Status{Code: response.StatusCode, Message: "a redirect, which is never followed and often leads to a login page: " + to}
}

// connectionError is a connection that could not be made, or that broke.
type connectionError struct{ error }

func (e connectionError) Unwrap() error { return e.error }

// readStatus keeps only the message of a Status. Any other body, such as a proxy's page, may echo credentials.
func readStatus(response *http.Response, body io.Reader) *Status {
	data, _ := io.ReadAll(io.LimitReader(body, maxStatusBytes))
	var status metav1.Status
	if !decodeStatus(data, &status) || status.Message == "" {
		status.Message = http.StatusText(response.StatusCode)
	}
	return &Status{Code: response.StatusCode, Message: status.Message, retryAfter: retryAfter(response.Header.Get("Retry-After"))}
}

// retryAfter reads a number of seconds or a date.
func retryAfter(header string) time.Duration {
	if seconds, err := strconv.ParseUint(header, 10, 32); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if date, err := http.ParseTime(header); err == nil {
		return max(0, time.Until(date))
	}
	return 0
}

func shorten(message string) string {
	if len(message) <= maxMessage {
		return message
	}
	// A server may quote a whole object before it says what is wrong with it.
	return strings.ToValidUTF8(message[:maxMessage/2]+"…"+message[len(message)-maxMessage/2:], "")
}
