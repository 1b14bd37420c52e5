package crowd

import (
	"net/http"
	"strconv"

	"github.com/go-json-experiment/json"

	"github.com/seckill-go/seckill/services/drill/internal/history"
)

// answer is an attempt, and what else its answer said.
type answer struct {
	history.Attempt
	httpStatus  int
	code, level string
	// proxy means that the answer is not in the service's form.
	proxy bool
	err   error
}

// fields are those that the drill reads, of an order, a payment's result or a refusal.
type fields struct {
	ID     string `json:"id"`
	Status any    `json:"status"` // an order's is a word, a refusal's a number
	Result string `json:"result"`
	Reason string `json:"reason"`
	Code   string `json:"code"`
	Level  string `json:"level"`
}

var outcomeOf = map[string]history.Outcome{
	"unavailable":       history.Unknown,
	"rate_limited":      history.Limited,
	"sold_out":          history.NoUnits,
	"not_enough_stock":  history.NoUnits,
	"not_started":       history.NoUnits,
	"paused":            history.NoUnits,
	"ended":             history.NoUnits,
	"limit_reached":     history.Refused,
	"too_many_lapsed":   history.Refused,
	"order_not_pending": history.Refused,
}

var statusBehind = map[string]history.Status{
	"order_expired": history.Expired, "order_cancelled": history.Cancelled, "already_paid": history.Paid,
}

func (a *answer) read(status int, body []byte, err error) {
	if a.httpStatus, a.err = status, err; err != nil {
		a.code, a.Outcome = "no_answer", history.Unknown
		return
	}
	var f fields
	_ = json.Unmarshal(body, &f) // a proxy's page leaves them empty
	success := status == http.StatusOK || status == http.StatusCreated
	switch outcome, known := outcomeOf[f.Code]; {
	case success && f.Result == "paid":
		a.Outcome, a.Status = history.OK, history.Paid
	case success && f.Result == "refund_due":
		a.Outcome, a.Status = history.RefundDue, statusBehind[f.Reason]
	case success && (f.ID != "" || a.Action == history.ListOrders):
		a.readSuccess(f)
	case known:
		a.Outcome, a.code, a.level = outcome, f.Code, f.Level
	case f.Code != "":
		a.Outcome, a.code = history.Unexpected, f.Code
	default:
		a.Outcome, a.code, a.proxy = history.Unexpected, "http_"+strconv.Itoa(status), true
		if status >= http.StatusInternalServerError {
			a.Outcome = history.Unknown
		} else if a.shut() {
			a.Outcome = history.Limited
		}
	}
}

func (a *answer) readSuccess(f fields) {
	word, _ := f.Status.(string)
	a.Outcome, a.code, a.Status = history.OK, "repeated", history.ParseStatus(word)
	if a.Action.Buys() {
		a.Order = f.ID
	}
	if a.httpStatus == http.StatusCreated {
		a.Outcome, a.code = history.Created, "created"
	}
}

// shut reports whether the request was refused for where it came from. No buyer
// comes near the sale's limit for one address, so that is a proxy's doing.
func (a *answer) shut() bool {
	if a.proxy {
		return a.httpStatus == http.StatusTooManyRequests ||
			a.httpStatus == http.StatusForbidden || a.httpStatus == http.StatusServiceUnavailable
	}
	return a.code == "rate_limited" && a.level != "buyer" && a.level != "sale"
}
