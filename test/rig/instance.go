package rig

import (
	"encoding/json"
	"fmt"
	"hash/crc32"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/seckill-go/seckill/pkg/servers"
	"github.com/seckill-go/seckill/pkg/servers/servertest"
)

// Instance is a running seckill serve, or dispatch's.
type Instance struct {
	*servers.Process
	URL, AdminURL string
	Client        *http.Client

	t testing.TB
}

// NewInstance calls a process that serves at these URLs.
func NewInstance(t testing.TB, process *servers.Process, publicURL, adminURL string) *Instance {
	client := &http.Client{Timeout: 30 * time.Second, Transport: &http.Transport{MaxIdleConnsPerHost: 1000}}
	t.Cleanup(client.CloseIdleConnections)
	return &Instance{Process: process, URL: publicURL, AdminURL: adminURL, Client: client, t: t}
}

// Send makes a request. headers are names and values in turn.
func (in *Instance) Send(method, url, body string, headers ...string) Answer {
	request, err := http.NewRequestWithContext(in.t.Context(), method, url, strings.NewReader(body))
	if err != nil {
		return Answer{Body: err.Error()}
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Add(headers[i], headers[i+1])
	}
	request.GetBody = nil // or net/http would re-send a request that has a key, unseen
	response, err := in.Client.Do(request)
	if err != nil {
		return Answer{Body: err.Error()}
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		return Answer{Body: err.Error()}
	}
	answer := Answer{Status: response.StatusCode, Header: response.Header, Body: string(text)}
	if answer.Status >= 400 {
		_ = json.Unmarshal(text, &answer.Problem) // one that is not JSON has no code, which tests notice
	}
	in.checkAgainstSpec(request, body, answer)
	return answer
}

// Token is a valid token of buyer.
func Token(buyer string) string {
	return Sign(jwt.RegisteredClaims{Subject: buyer, ExpiresAt: jwt.NewNumericDate(time.Now().Add(time.Hour))})
}

// Sign signs any claims with the deployment's secret.
func Sign(claims jwt.Claims) string {
	token, err := jwt.NewWithClaims(jwt.SigningMethodHS256, claims).SignedString([]byte(JWTSecret))
	if err != nil {
		panic(err)
	}
	return token
}

// Address is a made-up address for a buyer, to name in X-Forwarded-For.
func Address(buyer string) string {
	n := crc32.ChecksumIEEE([]byte(buyer))
	return fmt.Sprintf("2001:db8:%x:%x::1", n>>16, n&0xffff)
}

// As calls the public API as a buyer, from that buyer's address.
func (in *Instance) As(buyer, method, path, body string, headers ...string) Answer {
	return in.Send(method, in.URL+path, body,
		append([]string{"Authorization", "Bearer " + Token(buyer), "X-Forwarded-For", Address(buyer)}, headers...)...)
}

// Buy buys from a sale. With an empty key it sends none.
func (in *Instance) Buy(sale, buyer, key, body string) Answer {
	if key == "" {
		return in.As(buyer, "POST", "/v1/sales/"+sale+"/orders", body)
	}
	return in.As(buyer, "POST", "/v1/sales/"+sale+"/orders", body, "Idempotency-Key", key)
}

// Cancel cancels an order as its buyer.
func (in *Instance) Cancel(order Order) Answer {
	return in.As(order.Buyer, "POST", "/v1/orders/"+order.ID+"/cancel", "")
}

// Signature is the headers of a payment notice.
func Signature(secret, body string, at time.Time) []string {
	signer, err := webhooks.NewWebhook(secret)
	if err != nil {
		panic(err)
	}
	signature, _ := signer.Sign("notice", at, []byte(body))
	return []string{
		"webhook-id", "notice", "webhook-timestamp", strconv.FormatInt(at.Unix(), 10), "webhook-signature", signature,
	}
}

// Notify sends a signed payment notice.
func (in *Instance) Notify(body string) Answer {
	return in.Send("POST", in.URL+"/v1/payments", body, Signature(PaymentSecret, body, time.Now())...)
}

// Pay pays an order in full.
func (in *Instance) Pay(paymentID string, order Order) Answer {
	return in.Notify(fmt.Sprintf(`{"payment_id":%q,"order_id":%q,"amount":%d,"currency":%q}`,
		paymentID, order.ID, order.Amount, order.Currency))
}

// Admin calls a path below /admin/v1.
func (in *Instance) Admin(method, path, body string, headers ...string) Answer {
	return in.Send(method, in.AdminURL+"/admin/v1"+path, body,
		append(headers, "Authorization", "Bearer "+AdminToken)...)
}

// CreateSale makes a sale of one item, "x", at 100 cents. fields are more members of its JSON.
func (in *Instance) CreateSale(id string, stock int, fields ...string) {
	in.t.Helper()
	fields = append(fields, fmt.Sprintf(
		`"id":%q,"name":"A sale","currency":"USD","items":[{"sku":"x","name":"X","price":100,"stock":%d}]`, id, stock))
	in.Admin("POST", "/sales", "{"+strings.Join(fields, ",")+"}").Want(in.t, "201")
}

// Item is a sale's first item, from MySQL.
func (in *Instance) Item(sale string) Item {
	in.t.Helper()
	return Decode[Sale](in.t, in.Admin("GET", "/sales/"+sale, "").Want(in.t, "200")).Items[0]
}

// Orders pages through all of a sale's orders.
func (in *Instance) Orders(sale string) (orders []Order) {
	in.t.Helper()
	for cursor := ""; ; {
		page := Decode[Page](in.t,
			in.Admin("GET", "/sales/"+sale+"/orders?limit=1000&cursor="+cursor, "").Want(in.t, "200"))
		if orders, cursor = append(orders, page.Orders...), page.NextCursor; cursor == "" {
			return orders
		}
	}
}

// Refunds pages through the refunds due, of one sale or, with "", of all.
func (in *Instance) Refunds(sale string) (refunds []Refund) {
	in.t.Helper()
	for cursor := ""; ; {
		page := Decode[Page](in.t,
			in.Admin("GET", "/refunds?limit=7&sale="+url.QueryEscape(sale)+"&cursor="+cursor, "").Want(in.t, "200"))
		if refunds, cursor = append(refunds, page.Refunds...), page.NextCursor; cursor == "" {
			return refunds
		}
	}
}

// Audit fails the test unless the sale's audit is clean.
func (in *Instance) Audit(sale string) {
	in.t.Helper()
	if answer := in.Admin("GET", "/sales/"+sale+"/audit", "").Want(in.t, "200"); !Decode[Audit](in.t, answer).OK {
		in.t.Errorf("audit: %s", answer.Body)
	}
}

// Metric sums, over instances, the series that start with prefix.
func Metric(prefix string, instances ...*Instance) (sum float64) {
	for _, in := range instances {
		in.t.Helper()
		for line := range strings.Lines(in.Send("GET", in.AdminURL+"/metrics", "").Want(in.t, "200").Body) {
			if strings.HasPrefix(line, prefix) {
				value, err := strconv.ParseFloat(strings.TrimSpace(line[strings.LastIndexByte(line, ' '):]), 64)
				servertest.Check(in.t, err)
				sum += value
			}
		}
	}
	return sum
}
