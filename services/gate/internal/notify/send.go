package notify

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/interlock/interlock/internal/version"
	"github.com/interlock/interlock/services/gate/internal/config"
)

const (
	attemptTime = 10 * time.Second
	// longestRetryAfter keeps one mistaken answer from silencing a receiver for good.
	longestRetryAfter = 15 * time.Minute
)

// failure is an attempt that didn't deliver.
type failure struct {
	// why is fit to log: it has neither the URL nor the receiver's free text.
	why        string
	retryAfter time.Duration
	// final means that the receiver works, and will never take this message.
	final bool
}

// send makes one attempt, and returns nil if the receiver took the message.
func (r *receiver) send(ctx context.Context, e *event) *failure {
	ctx, cancel := context.WithTimeout(ctx, attemptTime)
	defer cancel()
	request, err := r.request(ctx, e)
	if err != nil {
		return &failure{why: err.Error()}
	}
	response, err := r.transport.RoundTrip(request)
	if err != nil {
		return &failure{why: explain(err)}
	}
	defer response.Body.Close() //nolint:errcheck // only read
	body, _ := io.ReadAll(io.LimitReader(response.Body, 4<<10))
	status := response.StatusCode
	if status/100 == 2 {
		return nil
	}
	failed := &failure{why: fmt.Sprint("HTTP ", status), retryAfter: retryAfter(response.Header.Get("Retry-After"), time.Now())}
	if r.Format == config.Webhook {
		// Not 400: many receivers answer a signature by the wrong key with it, and every message would be lost.
		failed.final = status == http.StatusRequestEntityTooLarge || status == http.StatusUnprocessableEntity
	} else if word := strings.TrimSpace(string(body)); slackError.MatchString(word) {
		failed.why += " " + word
		failed.final = status == http.StatusBadRequest && (word == "invalid_payload" || strings.HasPrefix(word, "invalid_blocks"))
	}
	return failed
}

var slackError = regexp.MustCompile(`^[a-z_]{1,40}$`)

func (r *receiver) request(ctx context.Context, e *event) (*http.Request, error) {
	address, err := r.address()
	if err != nil {
		return nil, fmt.Errorf("url_file: %w", err)
	}
	var message any = e
	if r.Format == config.Slack {
		message = forSlack(e)
	}
	body, err := json.Marshal(message, jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address.String(), bytes.NewReader(body))
	if err != nil {
		return nil, errors.New("the URL can't be requested") // err would quote it
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "interlock/"+version.String())
	if password, _ := address.User.Password(); address.User != nil {
		request.SetBasicAuth(address.User.Username(), password)
	}
	if r.Format == config.Webhook {
		keys, err := readKeys(r.SigningKey)
		if err != nil {
			return nil, fmt.Errorf("signing_key_file: %w", err)
		}
		sign(request.Header, keys, e.id, time.Now(), body)
	}
	return request, nil
}

// explain keeps out the errors that quote a malformed answer, which may echo the URL.
func explain(err error) string {
	if errors.Is(err, context.DeadlineExceeded) {
		return "no answer within " + attemptTime.String()
	}
	if failed, ok := errors.AsType[*net.OpError](err); ok {
		return failed.Error()
	}
	if text := err.Error(); strings.HasPrefix(text, "tls: ") {
		return text
	}
	return "the connection ended without a valid HTTP answer"
}

// retryAfter reads seconds or a date.
func retryAfter(header string, now time.Time) time.Duration {
	if seconds, err := strconv.ParseUint(header, 10, 31); err == nil || errors.Is(err, strconv.ErrRange) {
		return min(time.Duration(seconds)*time.Second, longestRetryAfter)
	}
	if date, err := http.ParseTime(header); err == nil {
		return min(max(date.Sub(now), 0), longestRetryAfter)
	}
	return 0
}
