package client

import (
	"fmt"
	"strings"
)

// UnusualDecimals are the ISO 4217 currencies whose minor unit is not a hundredth.
// Locale libraries differ from ISO for some, such as IDR, so they will not do.
var UnusualDecimals = map[string]int{
	"BIF": 0, "CLP": 0, "DJF": 0, "GNF": 0, "ISK": 0, "JPY": 0, "KMF": 0, "KRW": 0, "PYG": 0,
	"RWF": 0, "UGX": 0, "UYI": 0, "VND": 0, "VUV": 0, "XAF": 0, "XOF": 0, "XPF": 0,
	"BHD": 3, "IQD": 3, "JOD": 3, "KWD": 3, "LYD": 3, "OMR": 3, "TND": 3,
	"CLF": 4, "UYW": 4,
}

// Decimals is how many digits a currency has after the point.
func Decimals(currency string) int {
	if digits, ok := UnusualDecimals[strings.ToUpper(currency)]; ok {
		return digits
	}
	return 2
}

// Decimal writes minor units as major ones: 19900 is "199.00" in USD and "19900" in JPY.
func Decimal(amount int64, currency string) string {
	decimals := Decimals(currency)
	digits := fmt.Sprintf("%+0*d", decimals+2, amount)
	if point := len(digits) - decimals; decimals > 0 {
		digits = digits[:point] + "." + digits[point:]
	}
	return strings.TrimPrefix(digits, "+")
}
