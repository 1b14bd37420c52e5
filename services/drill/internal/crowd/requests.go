package crowd

import (
	"fmt"
	"net/url"
	"strconv"
	"time"

	"github.com/seckill-go/seckill/services/drill/internal/history"
)

// The terms of the sale's one item.
const (
	Price    = 100
	Currency = "USD"
)

// ask makes a request from the address with that index, and counts its answer.
func (c *Crowd) ask(conn *connection, r request, address int) answer {
	a := answer{Attempt: history.Attempt{Action: r.action, Number: r.number, Order: r.order}}
	c.write(conn, r, address)
	a.Sent = c.Now()
	status, body, err := conn.exchange()
	a.Answered = c.Now()
	a.read(status, body, err)
	c.count(a, r.planned)
	return a
}

// write puts a request in conn.out.
func (c *Crowd) write(conn *connection, r request, address int) {
	method, list, id, rest := "POST ", "/v1/sales/", c.Sale, "/orders"
	content := conn.content[:0]
	switch r.action {
	case history.BuyWithKey, history.BuyWithoutKey:
		content = fmt.Appendf(content, `{"metadata":{"`+history.ClickField+`":"%d.%d"}}`, r.buyer, r.number)
	case history.Pay:
		list, id, rest = "/v1/payments", "", ""
		content = fmt.Appendf(content, `{"payment_id":%q,"order_id":%q,"amount":%d,"currency":%q}`,
			history.PaymentID(r.order, r.number), r.order, Price, Currency)
	case history.Cancel:
		list, id, rest = "/v1/orders/", url.PathEscape(r.order), "/cancel"
	case history.ReadOrder:
		method, list, id, rest = "GET ", "/v1/orders/", url.PathEscape(r.order), ""
	case history.ReadSale:
		method, rest = "GET ", ""
	case history.ListOrders:
		method = "GET "
	}

	out := join(conn.out[:0], method, conn.target.EscapedPath(),
		list, id, rest, " HTTP/1.1\r\nHost: ", conn.target.Host)
	// The range is reserved for documentation, and the service counts IPv6 by /64.
	out = fmt.Appendf(out, "\r\nX-Forwarded-For: 2001:db8:%x:%x::1", address>>16, address&0xffff)
	if r.action == history.Pay {
		now := time.Now()
		signature, _ := c.Provider.Sign("drill", now, content) // it has no way to fail
		out = fmt.Appendf(out, "\r\nWebhook-Id: drill\r\nWebhook-Timestamp: %d\r\nWebhook-Signature: %s",
			now.Unix(), signature)
	} else if r.action != history.ReadSale {
		out = c.Tokens.Append(join(out, "\r\nAuthorization: Bearer "), r.buyer)
	}
	if r.action == history.BuyWithKey {
		out = join(out, "\r\nIdempotency-Key: key-", strconv.Itoa(int(r.number)))
	}
	out = join(out, "\r\nContent-Type: application/json\r\nContent-Length: ", strconv.Itoa(len(content)), "\r\n\r\n")
	out = append(out, content...)
	conn.out, conn.content = out, content
}

func join(out []byte, parts ...string) []byte {
	for _, part := range parts {
		out = append(out, part...)
	}
	return out
}
