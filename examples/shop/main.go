// Command shop is the three things that a shop's backend does to join seckill.
// docs/shop.md runs it against the demo.
package main

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"log/slog"
	"net/http"
	"os"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/seckill-go/seckill/pkg/client"
	"github.com/seckill-go/seckill/pkg/mq"
)

func main() {
	if os.Getenv("PROVIDER_SECRET") == "" || os.Getenv("SECKILL_JWT_SECRET") == "" {
		log.Fatal("set PROVIDER_SECRET, and load the demo's settings")
	}
	broker, err := mq.New(os.Getenv("SECKILL_AMQP_URL"), cmp.Or(os.Getenv("SECKILL_NAMESPACE"), "seckill"),
		slog.Default(), mq.Subscription{Queue: "shop", Topic: "#"})
	if err != nil {
		log.Fatal("SECKILL_AMQP_URL ", err)
	}
	go broker.Consume(context.Background(), "shop", hearEvent)
	http.HandleFunc("POST /token", mintToken)
	http.HandleFunc("POST /provider", forwardPayment)
	log.Fatal(http.ListenAndServe("127.0.0.1:"+cmp.Or(os.Getenv("PORT"), "8090"), nil))
}

// mintToken gives a signed-in customer the token that their browser buys with.
func mintToken(w http.ResponseWriter, r *http.Request) {
	customer := r.FormValue("customer") // A real shop takes this from its session, never from the request.
	claims := jwt.RegisteredClaims{Subject: customer, ExpiresAt: jwt.NewNumericDate(time.Now().Add(time.Hour))}
	token, err := jwt.NewWithClaims(jwt.SigningMethodHS256, claims).
		SignedString([]byte(os.Getenv("SECKILL_JWT_SECRET")))
	if err != nil {
		http.Error(w, "cannot sign a token", http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/plain")
	fmt.Fprint(w, token)
}

// forwardPayment turns a payment provider's webhook into seckill's notice. The
// provider here is made up: check the signature with your own one's library.
func forwardPayment(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, 1<<20))
	mac := hmac.New(sha256.New, []byte(os.Getenv("PROVIDER_SECRET")))
	mac.Write(body)
	if err != nil || !hmac.Equal([]byte(hex.EncodeToString(mac.Sum(nil))), []byte(r.Header.Get("Provider-Signature"))) {
		http.Error(w, "bad signature", http.StatusUnauthorized)
		return
	}
	var charge struct {
		ID, Status, Currency string
		Amount               int64  // in minor units
		Reference            string // the order's id, which you gave the provider at checkout
	}
	if err := json.Unmarshal(body, &charge); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	if charge.Status != "captured" {
		return // no money was taken
	}
	seckill := client.NewPublic(cmp.Or(os.Getenv("SECKILL_URL"), "http://127.0.0.1:8080"),
		client.Options{RetryFor: 5 * time.Second})
	result, err := seckill.Pay(r.Context(), os.Getenv("SECKILL_PAYMENT_SECRET"),
		client.Payment{
			PaymentID: charge.ID, OrderID: charge.Reference, Amount: charge.Amount, Currency: charge.Currency,
		})
	if err != nil { // Say so, and the provider sends it again. A repeat is safe.
		log.Printf("payment %q: %v", charge.ID, err)
		http.Error(w, "try again", http.StatusServiceUnavailable)
		return
	}
	fmt.Fprintln(w, result.Result, result.Reason)
}

// hearEvent may see an event more than once, and events out of order.
func hearEvent(_ context.Context, body []byte) error {
	var event struct {
		ID, Type, Subject string
		Drill             bool
	}
	if err := json.Unmarshal(body, &event); err != nil {
		return fmt.Errorf("%w: %w", mq.ErrUnreadable, err)
	}
	if !event.Drill {
		// Send the mail or make the refund here, with event.ID as its idempotency key.
		log.Printf("%s for order %q", event.Type, event.Subject)
	}
	return nil
}
