package ratelimit

import (
	"net/http"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"
)

// SetHeaders writes X-RateLimit-Limit, -Remaining and -Reset (Unix seconds) and,
// for a refusal, Retry-After. Times are rounded up, so a client that obeys them passes.
func (r Result) SetHeaders(header http.Header) {
	if r.Rule.Name == "" {
		return
	}
	const roundUp = time.Second - 1
	header.Set("X-RateLimit-Limit", strconv.FormatInt(r.Rule.Limit, 10))
	header.Set("X-RateLimit-Remaining", strconv.FormatInt(r.Remaining, 10))
	header.Set("X-RateLimit-Reset", strconv.FormatInt(time.Now().Add(r.ResetAfter+roundUp).Unix(), 10))
	if !r.Allowed {
		header.Set("Retry-After", strconv.FormatInt(max(1, int64((r.RetryAfter+roundUp)/time.Second)), 10))
	}
}

// Networks is a set of address ranges.
type Networks []netip.Prefix

// Contains reports whether address lies in one of the ranges.
func (n Networks) Contains(address netip.Addr) bool {
	return slices.ContainsFunc(n, func(network netip.Prefix) bool { return network.Contains(address) })
}

// ClientAddress is the rightmost hop of a request that is not a trusted proxy.
// Whatever X-Forwarded-For has to the left of that hop, the client may have written.
func ClientAddress(r *http.Request, proxies Networks) netip.Addr {
	client := parseHop(r.RemoteAddr)
	for _, line := range slices.Backward(r.Header["X-Forwarded-For"]) {
		for line != "" {
			comma := strings.LastIndexByte(line, ',')
			text := strings.TrimSpace(line[comma+1:])
			line = line[:max(0, comma)]
			if text == "" {
				continue
			}
			hop := parseHop(text)
			if !proxies.Contains(client) || !hop.IsValid() {
				return client
			}
			client = hop
		}
	}
	return client
}

// AddressKey is the key to limit an address by. IPv6 counts by /64, since one
// subscriber has that many addresses.
func AddressKey(address netip.Addr) string {
	if address.Is6() {
		return netip.PrefixFrom(address, 64).Masked().String()
	}
	return address.String()
}

// parseHop reads an address as proxies write it: with or without a port or brackets.
func parseHop(text string) netip.Addr {
	withPort, err := netip.ParseAddrPort(text)
	address := withPort.Addr()
	if err != nil {
		address, _ = netip.ParseAddr(strings.Trim(text, "[]"))
	}
	return address.Unmap().WithZone("")
}
