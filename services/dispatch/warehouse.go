package dispatch

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/seckill-go/seckill/internal/program"
	"github.com/seckill-go/seckill/internal/settings"
)

const postTimeout = 10 * time.Second

// warehouse is the webhook that takes shipments.
type warehouse struct {
	url     string
	signers []*webhooks.Webhook
	client  *http.Client
}

// newWarehouse returns nil if neither setting is given.
func newWarehouse(address, secrets string) (*warehouse, error) {
	if address == "" && secrets == "" {
		return nil, nil
	}
	if err := program.HTTPURL("DISPATCH_WEBHOOK_URL", address); err != nil {
		return nil, err
	}
	signers, err := settings.Webhooks("DISPATCH_WEBHOOK_SECRET", secrets)
	return &warehouse{url: address, signers: signers, client: &http.Client{
		Timeout: postTimeout,
		Transport: &http.Transport{
			Proxy: http.ProxyFromEnvironment, ForceAttemptHTTP2: true,
			MaxIdleConnsPerHost: couriers, IdleConnTimeout: 30 * time.Second,
		},
		// Following one would turn the POST into a GET, whose 200 would pass for a delivery.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}, err
}

// post succeeds on any 2xx. The webhook's id is the shipment's, on every try.
func (w *warehouse) post(ctx context.Context, s shipment) error {
	body, err := json.Marshal(s, json.Deterministic(true))
	if err != nil {
		return err
	}
	now, signatures := time.Now(), make([]string, len(w.signers))
	for i, signer := range w.signers {
		if signatures[i], err = signer.Sign(s.ID, now, body); err != nil {
			return err
		}
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, w.url, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set(webhooks.HeaderWebhookID, s.ID)
	request.Header.Set(webhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	request.Header.Set(webhooks.HeaderWebhookSignature, strings.Join(signatures, " "))
	response, err := w.client.Do(request)
	if err != nil {
		return errors.Unwrap(err) // the outer error quotes the URL, which may hold a secret
	}
	defer response.Body.Close()
	_, _ = io.CopyN(io.Discard, response.Body, 64<<10) // so that the connection can be used again
	if response.StatusCode/100 != 2 {
		return fmt.Errorf("it answered %d", response.StatusCode)
	}
	return nil
}
