package sale

import (
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Change records something that an operator did.
type Change struct {
	ID      int64          `json:"id"`
	At      time.Time      `json:"at"`
	Action  string         `json:"action"`
	Sale    string         `json:"sale,omitzero"`
	Content jsontext.Value `json:"content"`
}

// NewChange is a Change that has yet to get its ID and time. content is one of our own types.
func NewChange(action, saleID string, content any) Change {
	encoded, _ := json.Marshal(content, jsontext.AllowInvalidUTF8(true))
	return Change{Action: action, Sale: saleID, Content: encoded}
}

func (b *Book) record(action string, content any) {
	b.Changes.ByOperators = append(b.Changes.ByOperators, NewChange(action, b.Sale.ID, content))
}
