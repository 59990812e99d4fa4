package notify

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// shortestKey is the least that Standard Webhooks allows.
const shortestKey = 24

var errKey = errors.New("must hold keys, one a line, each whsec_ and at least 24 bytes in base64; make one with: echo whsec_$(openssl rand -base64 32)")

// readKeys returns several while one is being replaced.
func readKeys(path string) (keys [][]byte, _ error) {
	text, err := readSecret(path)
	if err != nil {
		return nil, err
	}
	for line := range strings.FieldsSeq(text) {
		encoded, marked := strings.CutPrefix(line, "whsec_")
		key, err := base64.StdEncoding.DecodeString(encoded)
		if !marked || err != nil || len(key) < shortestKey {
			return nil, errKey
		}
		keys = append(keys, key)
	}
	if len(keys) == 0 {
		return nil, errKey
	}
	return keys, nil
}

// sign sets the headers of Standard Webhooks.
func sign(header http.Header, keys [][]byte, id string, now time.Time, body []byte) {
	timestamp := strconv.FormatInt(now.Unix(), 10)
	var signatures []string
	for _, key := range keys {
		mac := hmac.New(sha256.New, key)
		mac.Write([]byte(id + "." + timestamp + "."))
		mac.Write(body)
		signatures = append(signatures, "v1,"+base64.StdEncoding.EncodeToString(mac.Sum(nil)))
	}
	header.Set("Webhook-Id", id)
	header.Set("Webhook-Timestamp", timestamp)
	header.Set("Webhook-Signature", strings.Join(signatures, " "))
}
