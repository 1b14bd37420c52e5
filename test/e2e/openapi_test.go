package e2e

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/seckill-go/seckill/openapi"
	"github.com/seckill-go/seckill/test/rig"
)

// The rig validates answers in every test. This one makes sure that no operation is left out.
func TestEveryOperationAnswersAsOpenAPISays(t *testing.T) {
	t.Parallel()
	d := rig.New(t)
	a, dispatch := d.Start(), d.StartDispatch()
	for _, url := range []string{a.URL, a.AdminURL} {
		equal(t, "the file served", a.Send("GET", url+"/openapi.yaml", "").Want(t, "200").Body, string(openapi.YAML))
	}
	a.CreateSale("s", 10, noLimits, `"per_buyer_limit":5`, `"ends_at":"2999-01-01T00:00:00Z"`)
	paid, unpaid := a.Buy("s", "ann", "", `{"metadata":{"address":"17"}}`).Order(t), a.Buy("s", "ann", "", "").Order(t)
	a.Pay("first", paid).Want(t, "200")
	a.Pay("second", paid).Want(t, "200")
	a.AwaitShipments(dispatch, "s")
	a.Pay("third", paid).Want(t, "200") // a refund that stays due

	ids := strings.NewReplacer("{sale}", "s", "{id}", unpaid.ID, "{payment_id}", "second")
	bodies := map[string]string{
		"createSale":         `{"id":"new","currency":"jpy","items":[{"sku":"x","price":0,"stock":1}]}`,
		"editSale":           `{"ends_at":null}`,
		"restock":            `{"sku":"x","quantity":1}`,
		"extend":             `{"by":"1m"}`,
		"discardDeadLetters": `{"ids":["none"]}`,
		"notifyPayment":      `{"payment_id":"stray","order_id":"none","amount":1,"currency":"USD","fee":2}`,
	}
	for template, item := range rig.Spec.Paths.Map() {
		for method, operation := range item.Operations() {
			var answer rig.Answer
			path, body := ids.Replace(template), bodies[operation.OperationID]
			switch operation.Tags[0] {
			case "Admin":
				answer = a.Admin(method, strings.TrimPrefix(path, "/admin/v1"),
					body, "Idempotency-Key", operation.OperationID)
			case "Dispatch":
				answer = a.Send(method, dispatch.URL+path, body, "Authorization", "Bearer "+rig.AdminToken)
			case "Payments":
				answer = a.Notify(body)
			default:
				answer = a.As("ann", method, path, body)
			}
			err := rig.Validate(httptest.NewRequest(method, path, nil), body, answer)
			if err != nil || answer.Status >= 300 {
				t.Errorf("%s: %s: %v", operation.OperationID, answer, err)
			}
		}
	}

	answer := a.Admin("GET", "/orders/"+paid.ID, "")
	for _, wrong := range []*strings.Replacer{
		strings.NewReplacer(`"sku"`, `"extra":1,"sku"`),
		strings.NewReplacer(`"sku":"x",`, ""), strings.NewReplacer(`"paid"`, `"lost"`),
	} {
		changed := rig.Answer{Status: answer.Status, Header: answer.Header, Body: wrong.Replace(answer.Body)}
		if rig.Validate(httptest.NewRequest(http.MethodGet, "/admin/v1/orders/"+paid.ID, nil), "", changed) == nil {
			t.Errorf("this passed for an order: %s", changed.Body)
		}
	}
}
