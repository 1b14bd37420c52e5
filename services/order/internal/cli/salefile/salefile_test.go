package salefile_test

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/seckill-go/seckill/services/order/internal/cli/salefile"
)

const (
	clean = "id: 2030\nname: Café 秒杀 😀\npaused: no\nstarts_at: " +
		"2030-03-01T10:00:00+08:00\nitems:\n  - {sku: 007, name: 1.10, price: 19_900, stock: 5}\n"
	want = `{"id":"2030","name":"Café 秒杀 😀","paused":false,"starts_at":"2030-03-01T10:00:00+08:00",` +
		`"items":[{"sku":"007","name":"1.10","price":19900,"stock":5}]}`
)

func TestFilesReadAlikeHoweverTheyWereSaved(t *testing.T) {
	utf16 := func(order unicode.Endianness, text string) string {
		encoded, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
		return encoded
	}
	for name, text := range map[string]string{
		"clean": clean, "byte order mark": "\uFEFF" + clean,
		"CRLF": strings.ReplaceAll(clean, "\n", "\r\n"), "CR": strings.ReplaceAll(clean, "\n", "\r"),
		"UTF-16LE":      utf16(unicode.LittleEndian, clean),
		"UTF-16BE JSON": utf16(unicode.BigEndian, want), "markers": "---\n" + clean + "---\n",
		"JSON's escapes": strings.Replace(want, "😀", `\ud83d\ude00`, 1), "no last newline": strings.TrimSpace(clean),
	} {
		file, err := salefile.Read("sale", strings.NewReader(text))
		if err != nil {
			t.Errorf("%s: %v", name, err)
		} else if err := file.JSON.Format(); err != nil || string(file.JSON) != want {
			t.Errorf("%s: got %s", name, file.JSON)
		}
	}
}

func TestMistakesNameTheirLine(t *testing.T) {
	for _, c := range []struct{ name, text, field, want string }{
		{"a.yaml", "id: a\nname: Caf\xe9\n", "", "line 2: this is not UTF-8"},
		{"a.yaml", "id: a\nitems:\n\t- sku: x\n", "", "line 3: this is not valid YAML"},
		{"a.yaml", "id: a\n\nid: b\n", "", "line 3"},
		{"a.yaml", "id: a\n---\nid: b\n", "", "line 2: a second document"},
		{"a.yaml", "id: a\nname: Drop #1\n", "", "line 2: \"#1\" may be part of the name"},
		{"a.yaml", "items: &loop [*loop]\n", "", "line 1"},
		{"a.yaml", "# nothing\n", "", "a.yaml is empty"},
		{"a.yaml", "- id: a\n", "", "must hold a sale's fields"},
		{"a.yaml", strings.Repeat("#", 1<<20+1), "", "over 1 MiB"},
		{"a.yaml", "id: a\nitems:\n  - sku: x\n  - sku: y\n    price: 010\n", "items[1].price", "line 5: refused"},
		{"a.yaml", "id: a\nitems:\n  - sku: x\n  - sku: y\n    price: 1\n", "items[1].stock", "line 4: refused"},
		{"a.json", "{\n\"id\": \"a\",\n}", "", "line 2: this is not valid JSON"},
		{"a.json", "{\n\"id\": \"a\"\n}\n{}", "", "line 3: text follows"},
		{
			"a.json", "{\r\n\t\"items\": [\r\n{},\r\n{\"sku\": 1,\r\n\"price\": 2}]}",
			"items[1].price", "line 5: refused",
		},
	} {
		file, err := salefile.Read(c.name, strings.NewReader(c.text))
		if err == nil && c.field != "" {
			err = file.Blame(c.field, "refused")
		}
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.60q: got %v, want %s", c.text, err, c.want)
		}
	}
}
