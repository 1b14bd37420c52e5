package identity

import (
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"strings"

	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/seckill-go/seckill/services/order/internal/sale"
)

const minWebhookKeyBytes = 16

// Provider checks the Standard Webhooks signature of payment notices.
type Provider struct{ verifiers []*webhooks.Webhook }

// NewProvider takes one secret or, during a rotation, several with commas between.
func NewProvider(secrets string) (*Provider, error) {
	p := new(Provider)
	for secret := range strings.SplitSeq(secrets, ",") {
		key, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(strings.TrimSpace(secret), "whsec_"))
		if err != nil || len(key) < minWebhookKeyBytes {
			return nil, fmt.Errorf("must be whsec_ and at least %d bytes in base64; `echo whsec_$(openssl rand -base64 32)` makes one", minWebhookKeyBytes)
		}
		verifier, err := webhooks.NewWebhookRaw(key)
		if err != nil {
			return nil, err
		}
		p.verifiers = append(p.verifiers, verifier)
	}
	return p, nil
}

// Verify refuses a body that none of the secrets signed in the last five minutes.
func (p *Provider) Verify(body []byte, header http.Header) error {
	var err error
	for _, verifier := range p.verifiers {
		if err = verifier.Verify(body, header); err == nil {
			return nil
		}
	}
	if errors.Is(err, webhooks.ErrMessageTooOld) || errors.Is(err, webhooks.ErrMessageTooNew) {
		return sale.Refuse(sale.Unauthenticated, "webhook-timestamp is more than five minutes from now.")
	}
	return sale.Refuse(sale.Unauthenticated, "Send a valid webhook-id, webhook-timestamp and webhook-signature.")
}
