package salefile

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v4"
)

var (
	// textFields stay as written: sku: 007 is "007", and name: no is "no".
	textFields = []string{"id", "name", "sku", "currency", "payment_window", "payment_grace", "window"}
	// Other spellings stay text, which the API refuses by name: to YAML, 010 is 8 and 199.00 is 199.
	wholeNumber = regexp.MustCompile(`^-?(0|[1-9]\d*(_\d{3})*)$`)
	truths      = map[string]jsontext.Token{
		"true": jsontext.True, "yes": jsontext.True, "on": jsontext.True,
		"false": jsontext.False, "no": jsontext.False, "off": jsontext.False,
	}
	tightComment = regexp.MustCompile(`^#\S`)
)

func (f *File) readYAML(text []byte) error {
	var documents []yaml.Node
	if err := yaml.Load(text, &documents, yaml.WithAllDocuments()); err != nil {
		if bad, ok := errors.AsType[*yaml.LoadError](err); ok && bad.Mark.Line > 0 {
			return f.errorAt(bad.Mark.Line, "this is not valid YAML: "+bad.Message+hint(text, bad))
		}
		return f.errorAt(0, fmt.Sprintf("is not valid YAML: %v", err))
	}
	documents = slices.DeleteFunc(documents, func(d yaml.Node) bool {
		return len(d.Content) == 0 || d.Content[0].ShortTag() == "!!null"
	})
	switch {
	case len(documents) == 0:
		return f.errorAt(0, "is empty")
	case len(documents) > 1:
		return f.errorAt(documents[1].Line, "a second document starts here: give each sale a file of its own")
	}
	var out bytes.Buffer
	err := f.convert(jsontext.NewEncoder(&out), documents[0].Content[0], "")
	f.JSON = out.Bytes()
	return err
}

// hint names the usual causes, which YAML's own words do not.
func hint(text []byte, bad *yaml.LoadError) string {
	lines := bytes.Split(text, []byte("\n"))
	switch noBreak := slices.IndexFunc(lines, func(line []byte) bool { return bytes.ContainsRune(line, '\u00a0') }); {
	case bytes.ContainsRune(lines[min(bad.Mark.Line, len(lines))-1], '\t'):
		return " (indent with spaces, not tabs)"
	case noBreak >= 0 && noBreak < bad.Mark.Line:
		return fmt.Sprintf(" (line %d has a no-break space)", noBreak+1)
	case bad.ContextMark.Line > 0 && bad.ContextMark.Line < bad.Mark.Line:
		return fmt.Sprintf(" (in what starts on line %d)", bad.ContextMark.Line)
	}
	return ""
}

func (f *File) convert(out *jsontext.Encoder, node *yaml.Node, field string) error {
	// Aliases can nest without end, or multiply.
	if out.StackDepth() > maxDepth {
		return f.errorAt(node.Line, tooDeep)
	} else if out.OutputOffset() > maxBytes {
		return f.errorAt(node.Line, "aliases make the sale over 1 MiB")
	}
	if node.Kind == yaml.AliasNode {
		return f.convert(out, node.Alias, field)
	}
	if node.Kind == yaml.ScalarNode {
		if field == "name" && node.Style == 0 && tightComment.MatchString(node.LineComment) {
			return f.errorAt(node.Line, fmt.Sprintf("%q may be part of the name or a comment: "+
				"quote the name, or put a space after the #", node.LineComment))
		}
		err := writeScalar(out, node, field)
		f.note(out.StackPointer(), node.Line)
		return err
	}

	begin, end := jsontext.BeginArray, jsontext.EndArray
	if node.Kind == yaml.MappingNode {
		begin, end = jsontext.BeginObject, jsontext.EndObject
	}
	if err := out.WriteToken(begin); err != nil {
		return err
	}
	f.note(out.StackPointer(), node.Line)
	for i := 0; i < len(node.Content); i++ {
		name := ""
		if node.Kind == yaml.MappingNode {
			key := node.Content[i]
			if i, name = i+1, key.Value; out.WriteToken(jsontext.String(name)) != nil {
				return f.errorAt(key.Line, fmt.Sprintf("%q is given twice", name))
			}
			f.note(out.StackPointer(), key.Line)
		}
		if err := f.convert(out, node.Content[i], name); err != nil {
			return err
		}
	}
	return out.WriteToken(end)
}

func writeScalar(out *jsontext.Encoder, node *yaml.Node, field string) error {
	truth, isTruth := truths[strings.ToLower(node.Value)]
	switch {
	case node.ShortTag() == "!!null":
		return out.WriteToken(jsontext.Null)
	case slices.Contains(textFields, field):
	case isTruth:
		return out.WriteToken(truth)
	case wholeNumber.MatchString(node.Value):
		return out.WriteValue(jsontext.Value(strings.ReplaceAll(node.Value, "_", "")))
	}
	return out.WriteToken(jsontext.String(node.Value))
}
