package client

import (
	"fmt"
	"strings"

	iso4217 "github.com/bojanz/currency"
)

// UnusualDecimals are the ISO 4217 currencies whose minor unit is not a hundredth.
var UnusualDecimals = func() map[string]int {
	unusual := map[string]int{}
	for _, code := range iso4217.GetCurrencyCodes() {
		if digits, _ := iso4217.GetDigits(code); digits != 2 {
			unusual[code] = int(digits)
		}
	}
	return unusual
}()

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
