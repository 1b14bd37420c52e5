package identity

import (
	"crypto/sha256"
	"reflect"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/maypok86/otter/v2"
)

const rememberedTokens = 200_000

// verifiedTokens spares a buyer's later requests the check of a public-key
// signature, which costs several times the rest of a refusal. A nil one remembers nothing.
type verifiedTokens struct {
	tokens *otter.Cache[[sha256.Size]byte, verifiedToken]
	find   func(keyName) (any, error)
}

type verifiedToken struct {
	buyer   string
	expires time.Time
	keyName keyName
	key     any
}

func (v *verifiedTokens) remember(token *jwt.Token, c *claims, key any) {
	if v != nil {
		v.tokens.Set(sha256.Sum256([]byte(token.Raw)),
			verifiedToken{c.Subject, c.ExpiresAt.Time, keyNameOf(token), key})
	}
}

// buyer looks the key up every time, so a token stops working when its key is withdrawn.
func (v *verifiedTokens) buyer(text string) (buyer string, ok bool) {
	if v == nil {
		return "", false
	}
	token, known := v.tokens.GetIfPresent(sha256.Sum256([]byte(text)))
	if !known || !time.Now().Before(token.expires) {
		return "", false
	}
	key, err := v.find(token.keyName)
	return token.buyer, err == nil && reflect.DeepEqual(key, token.key)
}
