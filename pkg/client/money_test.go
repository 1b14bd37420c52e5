package client_test

import (
	"testing"

	"github.com/seckill-go/seckill/pkg/client"
)

// Locale tables give IDR, IQD and MGA no decimals, and some payment providers give ISK two.
func TestAmountsAreInISO4217sUnits(t *testing.T) {
	for currency, want := range map[string]string{
		"USD": "199.00", "usd": "199.00", "JPY": "19900", "KWD": "19.900", "CLF": "1.9900",
		"IDR": "199.00", "IQD": "19.900", "MGA": "199.00", "ISK": "19900", "XYZ": "199.00",
	} {
		if got := client.Decimal(19900, currency); got != want {
			t.Errorf("19900 in %s is %s, want %s", currency, got, want)
		}
	}
}
