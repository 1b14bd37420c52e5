package checkup

import (
	"regexp"
	"strings"
)

// Secret is a setting that must not be guessable.
type Secret struct {
	Name, Value string
	// Invalid is why serve would refuse it, if it would.
	Invalid error
}

var guessable = regexp.MustCompile(`(?i)secret|password|passwd|change.?me|example|default|seckill|` +
	`testing|test[-_]|admin|guest|qwerty|letmein|12345678|abcdefgh`)

// Secrets checks secrets. It never quotes one.
func Secrets(secrets ...Secret) (r Report) {
	seen := map[string]string{}
	for _, s := range secrets {
		switch {
		case s.Value == "":
			r.add(Warn, s.Name, "It is not set here, so it was not checked.")
		case s.Invalid != nil:
			r.add(Fail, s.Name, "%v.", s.Invalid)
		case seen[s.Value] != "":
			r.add(Warn, s.Name, "It is weak: it equals %s, so whoever has one has both. "+
				"`openssl rand -hex 32` makes another.", seen[s.Value])
		case len(s.Value) < 12 || guessable.MatchString(s.Value) || repetitive(s.Value):
			r.add(Warn, s.Name,
				"It is weak: short, repetitive or made of a common word. `openssl rand -hex 32` makes a better one.")
		default:
			r.add(OK, s.Name, "It does not look guessable.")
		}
		seen[s.Value] = s.Name
	}
	return r
}

// repetitive reports whether a third of text's four-character runs occur earlier in it.
func repetitive(text string) bool {
	const run = 4
	repeats := 0
	for i := range len(text) - run {
		if strings.Index(text, text[i:i+run]) < i {
			repeats++
		}
	}
	return repeats*3 > len(text)
}

// JWKS warns of keys that anyone on the way could replace.
func JWKS(address string) (r Report) {
	if strings.HasPrefix(strings.ToLower(address), "https://") {
		r.add(OK, "SECKILL_JWKS_URL", "The keys come over TLS.")
	} else {
		r.add(Warn, "SECKILL_JWKS_URL", "It is not https, so whoever can alter that traffic can sign buyers' tokens.")
	}
	return r
}
