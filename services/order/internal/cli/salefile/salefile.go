// Package salefile turns a sale's file, in YAML or JSON, into the JSON that the
// admin API takes, and leads the API's refusals back to a line of the file.
package salefile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/seckill-go/seckill/internal/web"
)

// maxBytes is what the admin API takes.
const maxBytes = 1 << 20

// File is a sale's file.
type File struct {
	JSON jsontext.Value

	name  string
	lines map[string]int // by field, such as items[0].price
}

// Read takes UTF-8, or UTF-16 with its byte order mark, and any line endings.
func Read(name string, r io.Reader) (*File, error) {
	f := &File{name: name, lines: map[string]int{}}
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), maxBytes+1))
	if err != nil {
		return nil, err
	}
	if len(text) > maxBytes {
		return nil, f.errorAt(0, "is over 1 MiB")
	}
	text = []byte(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text)))
	for i, line := range bytes.Split(text, []byte("\n")) {
		if !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0 {
			return nil, f.errorAt(i+1, "this is not UTF-8: save the file as UTF-8")
		}
	}
	// JSON is read as JSON, because YAML's reader refuses some of its escapes.
	if strings.HasSuffix(strings.ToLower(name), ".json") || jsontext.Value(text).IsValid() {
		err = f.readJSON(text)
	} else {
		err = f.readYAML(text)
	}
	if err == nil && f.JSON.Kind() != '{' {
		err = f.errorAt(0, "must hold a sale's fields, such as id, currency and items")
	}
	return f, err
}

func (f *File) readJSON(text []byte) error {
	lineAt := func(offset int64) int { return 1 + bytes.Count(text[:min(offset, int64(len(text)))], []byte("\n")) }
	decoder := jsontext.NewDecoder(bytes.NewReader(text))
	for line, counted := 1, int64(0); ; {
		_, err := decoder.ReadToken()
		if bad, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
			return f.errorAt(lineAt(bad.ByteOffset), fmt.Sprintf("this is not valid JSON: %v", bad.Err))
		} else if err != nil {
			f.JSON = text
			return nil //nolint:nilerr // the end of the text
		}
		line, counted = line+bytes.Count(text[counted:decoder.InputOffset()], []byte("\n")), decoder.InputOffset()
		if f.note(decoder.StackPointer(), line); decoder.StackDepth() > maxDepth {
			return f.errorAt(line, tooDeep)
		}
		if decoder.StackDepth() == 0 && len(bytes.TrimSpace(text[counted:])) > 0 {
			return f.errorAt(line, "text follows the end of the sale")
		}
	}
}

const (
	maxDepth = 8
	tooDeep  = "this is nested deeper than any field of a sale"
)

// note keeps the line on which a field starts.
func (f *File) note(pointer jsontext.Pointer, line int) {
	if field := web.FieldName(pointer); f.lines[field] == 0 {
		f.lines[field] = line
	}
}

// Blame is an error at the line of field or, if the file lacks that, of what should hold it.
func (f *File) Blame(field, detail string) error {
	for field != "" && f.lines[field] == 0 {
		field = field[:max(0, strings.LastIndexAny(field, ".["))]
	}
	return f.errorAt(f.lines[field], detail)
}

func (f *File) errorAt(line int, detail string) error {
	if line == 0 {
		return fmt.Errorf("%s %s", f.name, detail)
	}
	return fmt.Errorf("%s, line %d: %s", f.name, line, detail)
}
