package ratelimit

import (
	"cmp"
	"net/http"
	"net/netip"
	"slices"
	"strings"
)

// Networks is a set of address ranges.
type Networks []netip.Prefix

// ParseNetworks reads CIDRs. A bare address is a range of one.
func ParseNetworks(cidrs ...string) (networks Networks, err error) {
	for _, text := range cidrs {
		network, err := netip.ParsePrefix(text)
		if address, notBare := netip.ParseAddr(text); notBare == nil {
			network = netip.PrefixFrom(address, address.BitLen())
		} else if err != nil {
			return nil, err
		}
		networks = append(networks, network)
	}
	return networks, nil
}

// Contains reports whether address lies in one of the ranges.
func (n Networks) Contains(address netip.Addr) bool {
	return slices.ContainsFunc(n, func(network netip.Prefix) bool { return network.Contains(address) })
}

// Proxies says whose word to take for a client's address. The zero value trusts nobody.
type Proxies struct {
	Trusted Networks
	// Header is the one that they write: X-Forwarded-For by default, or Forwarded,
	// or one with a single address, such as X-Real-IP. Any other may be forged.
	Header string
}

// Client is the rightmost hop of a request that is not a trusted proxy. Whatever
// the header has to the left of that hop, the client may have written.
func (p Proxies) Client(r *http.Request) netip.Addr {
	client := parseHop(r.RemoteAddr)
	if !p.Trusted.Contains(client) {
		return client
	}
	for _, line := range slices.Backward(r.Header.Values(cmp.Or(p.Header, "X-Forwarded-For"))) {
		for line != "" {
			comma := strings.LastIndexByte(line, ',')
			text := strings.TrimSpace(line[comma+1:])
			line = line[:max(0, comma)]
			if text == "" {
				continue
			}
			if strings.EqualFold(p.Header, "Forwarded") {
				text = forwardedFor(text)
			}
			hop := parseHop(text)
			if !p.Trusted.Contains(client) || !hop.IsValid() {
				return client
			}
			client = hop
		}
	}
	return client
}

// Key is the key to limit the client by. IPv6 counts by /64, since one
// subscriber has that many addresses.
func (p Proxies) Key(r *http.Request) string {
	address := p.Client(r)
	if address.Is6() {
		return netip.PrefixFrom(address, 64).Masked().String()
	}
	return address.String()
}

// forwardedFor is the "for" of one element of RFC 7239's header.
func forwardedFor(element string) (node string) {
	for pair := range strings.SplitSeq(element, ";") {
		if name, value, _ := strings.Cut(strings.TrimSpace(pair), "="); strings.EqualFold(name, "for") {
			node = strings.Trim(value, `"`)
		}
	}
	return node
}

// parseHop reads an address as proxies write it: with or without a port or brackets.
func parseHop(text string) netip.Addr {
	var address netip.Addr
	if strings.Count(text, ":") == 1 || strings.Contains(text, "]:") {
		withPort, _ := netip.ParseAddrPort(text)
		address = withPort.Addr()
	} else {
		address, _ = netip.ParseAddr(strings.Trim(text, "[]"))
	}
	return address.Unmap().WithZone("")
}
