package identity

import (
	"errors"
	"net/http"

	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/seckill-go/seckill/internal/web"
)

// Provider checks the Standard Webhooks signature of payment notices, against each secret in use.
type Provider []*webhooks.Webhook

// Verify refuses a body that none of the secrets signed in the last five minutes.
func (p Provider) Verify(body []byte, header http.Header) error {
	var err error
	for _, verifier := range p {
		if err = verifier.Verify(body, header); err == nil {
			return nil
		}
	}
	if errors.Is(err, webhooks.ErrMessageTooOld) || errors.Is(err, webhooks.ErrMessageTooNew) {
		return web.Unauthenticated("webhook-timestamp is more than five minutes from now.")
	}
	return web.Unauthenticated("Send a valid webhook-id, webhook-timestamp and webhook-signature.")
}
