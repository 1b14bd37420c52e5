package ledger

import (
	"database/sql"
	"database/sql/driver"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/seckill-go/seckill/services/order/internal/sale"
)

// asJSON is a column that holds the JSON of what of points to.
type asJSON struct{ of any }

func (j asJSON) Value() (driver.Value, error) {
	text, err := json.Marshal(j.of)
	return string(text), err
}

func (j asJSON) Scan(column any) error {
	text, _ := column.([]byte)
	return json.Unmarshal(text, j.of)
}

// micros scans a column of microseconds.
type micros struct{ into *time.Duration }

func (m micros) Scan(column any) error {
	var n sql.NullInt64
	err := n.Scan(column)
	*m.into = time.Duration(n.Int64) * time.Microsecond
	return err
}

// asNonce scans a column of eight bytes.
type asNonce struct{ into *sale.Nonce }

func (n asNonce) Scan(column any) error {
	bytes, _ := column.([]byte)
	copy(n.into[:], bytes)
	return nil
}
