package identity

import (
	"crypto"
	"crypto/hmac"
	"crypto/sha256"
	"hash"
	"slices"
	"sync"

	"github.com/golang-jwt/jwt/v5"
	"github.com/maypok86/otter/v2"
)

// A verifier checks the signature of a token's header and claims, as they were sent.
type verifier func(header *jwt.Token, signed string, signature []byte) error

// bySecret keeps its hashes, because keying a new one costs more than the rest of the check.
func bySecret(secret string) verifier {
	macs := sync.Pool{New: func() any { return hmac.New(sha256.New, []byte(secret)) }}
	return func(_ *jwt.Token, signed string, signature []byte) error {
		mac := macs.Get().(hash.Hash)
		defer macs.Put(mac)
		mac.Reset()
		mac.Write([]byte(signed))
		if !hmac.Equal(mac.Sum(nil), signature) {
			return jwt.ErrSignatureInvalid
		}
		return nil
	}
}

const rememberedTokens = 200_000

// byPublicKey checks each token once. It looks the key up every time, so a
// token that is remembered stops working when its key is withdrawn.
func byPublicKey(lookUp jwt.Keyfunc) verifier {
	type publicKey interface{ Equal(crypto.PublicKey) bool }
	verified := otter.Must(&otter.Options[[sha256.Size]byte, publicKey]{MaximumSize: rememberedTokens})
	return func(header *jwt.Token, signed string, signature []byte) (err error) {
		found, err := lookUp(header)
		if err != nil {
			return err
		}
		keys := []jwt.VerificationKey{found}
		if set, ok := found.(jwt.VerificationKeySet); ok { // the token names no kid
			keys, err = set.Keys, jwt.ErrTokenUnverifiable
		}
		id := sha256.Sum256(append([]byte(signed+"."), signature...))
		if signer, ok := verified.GetIfPresent(id); ok && slices.ContainsFunc(keys, func(key jwt.VerificationKey) bool { return signer.Equal(key) }) {
			return nil
		}
		for _, key := range keys {
			if err = header.Method.Verify(signed, signature, key); err == nil {
				verified.Set(id, key.(publicKey))
				break
			}
		}
		return err
	}
}
