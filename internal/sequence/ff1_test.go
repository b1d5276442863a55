package sequence

import (
	"crypto/aes"
	"encoding/hex"
	"strconv"
	"testing"
)

// The nine samples that NIST publishes for FF1.
func TestFF1GivesNISTsSampleValues(t *testing.T) {
	const key = "2B7E151628AED2A6ABF7158809CF4F3CEF4359D8D580AA4F7F036D6F04FC6A94"
	inputs := []struct {
		radix        int
		tweak, plain string
	}{
		{10, "", "0123456789"},
		{10, "9876543210", "0123456789"},
		{36, "7777pqrs777", "0123456789abcdefghi"},
	}
	outputs := map[int][]string{
		128: {"2433477484", "6124200773", "a9tv40mll9kdu509eum"},
		192: {"2830668132", "2496655549", "xbj3kv35jrawxv32ysr"},
		256: {"6657667009", "1001623463", "xs8a0azh2avyalyzuwd"},
	}
	for keyBits, ciphers := range outputs {
		block := must(aes.NewCipher(must(hex.DecodeString(key[:keyBits/4]))))
		for i, in := range inputs {
			halves := func(text string) (uint64, uint64) {
				u := len(text) / 2
				return must(strconv.ParseUint(text[:u], in.radix, 64)), must(strconv.ParseUint(text[u:], in.radix, 64))
			}
			pair := func(left, right uint64) [2]uint64 { return [2]uint64{left, right} }
			f := newFF1(block, uint64(in.radix), len(in.plain), []byte(in.tweak))
			if got, want := pair(f.encrypt(halves(in.plain))), pair(halves(ciphers[i])); got != want {
				t.Errorf("AES-%d, sample %d: encrypted to %d, want %d", keyBits, i+1, got, want)
			}
			if got, want := pair(f.decrypt(halves(ciphers[i]))), pair(halves(in.plain)); got != want {
				t.Errorf("AES-%d, sample %d: decrypted to %d, want %d", keyBits, i+1, got, want)
			}
		}
	}
}
