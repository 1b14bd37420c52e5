package salefile

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/seckill-go/seckill/internal/web"
	"github.com/seckill-go/seckill/pkg/client"
)

// fixed is what no edit changes, and the rest of the file.
type fixed struct {
	ID       *string `json:"id"`
	Currency *string `json:"currency"`
	Drill    *bool   `json:"drill"`
	Items    []struct {
		SKU   string  `json:"sku"`
		Name  *string `json:"name"`
		Price *int64  `json:"price"`
		Stock *int64  `json:"stock"`
	} `json:"items"`
	// `sale show --json` prints these.
	State      string `json:"state"`
	ServerTime string `json:"server_time"`

	Rest jsontext.Value `json:",embed"`
}

func (f *File) fixed() (given fixed, err error) {
	err = json.Unmarshal(f.JSON, &given)
	if bad, ok := errors.AsType[*json.SemanticError](err); ok {
		field := web.FieldName(bad.JSONPointer)
		return given, f.Blame(field, field+" is of the wrong type.")
	}
	return given, err
}

// ID is the file's id, or "".
func (f *File) ID() (string, error) {
	given, err := f.fixed()
	return *cmp.Or(given.ID, new(string)), err
}

// Edit is the file as a change to current. It may be the whole file that the
// sale was made from: what cannot change is left out, if it is as it stands.
func (f *File) Edit(current client.Sale) (jsontext.Value, error) {
	given, err := f.fixed()
	if err != nil {
		return nil, err
	}
	if given.Currency != nil {
		*given.Currency = strings.ToUpper(*given.Currency)
	}
	err = cmp.Or(same(f, "id", given.ID, current.ID),
		same(f, "currency", given.Currency, current.Currency), same(f, "drill", given.Drill, current.Drill))
	for i, item := range given.Items {
		field := fmt.Sprintf("items[%d]", i)
		at := slices.IndexFunc(current.Items, func(other client.Item) bool { return other.SKU == item.SKU })
		if at < 0 {
			return nil, cmp.Or(err,
				f.Blame(field, fmt.Sprintf("the sale has no item %q, and an update cannot add one.", item.SKU)))
		}
		now := current.Items[at]
		err = cmp.Or(err, same(f, field+".name", item.Name, now.Name),
			same(f, field+".price", item.Price, now.Price), same(f, field+".stock", item.Stock, now.Stock))
	}
	if given.Items != nil && len(given.Items) != len(current.Items) {
		err = cmp.Or(err, f.Blame("items",
			fmt.Sprintf("the sale has %d items, and an update cannot remove one.", len(current.Items))))
	}
	if len(given.Rest) == 0 {
		return jsontext.Value("{}"), err
	}
	return given.Rest, err
}

func same[T comparable](f *File, field string, given *T, current T) error {
	if given == nil || *given == current {
		return nil
	}
	advice := ""
	if strings.HasSuffix(field, ".stock") {
		advice = " Use `seckill sale restock`, or leave stock out of the file."
	}
	return f.Blame(field,
		fmt.Sprintf("%s is %#v in the sale, and an update cannot change it.%s", field, current, advice))
}
