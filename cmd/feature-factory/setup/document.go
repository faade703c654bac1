package setup

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"feature-factory/cmd/feature-factory/config"
)

// A document is a YAML file being edited, comments and all. Values are named by
// dotted paths. Edits return no error: [document.bytes] reports the first that could not be made.
type document struct {
	file

	text     string     // This is the source, with LF line ends.
	crlf     bool       // The source had CRLF line ends.
	preamble string     // This is the source if it has nothing but comments, which the parser drops.
	top      *yaml.Node // This is the document node, whose one child is the root mapping.
	err      error
}

func readDocument(path string) (*document, error) {
	f, err := readFile(path)
	if err != nil {
		return nil, err
	}
	source, _, err := transform.String(unicode.BOMOverride(transform.Nop), string(f.data))
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", path, err)
	}
	d := &document{file: f, top: &yaml.Node{}, text: strings.ReplaceAll(source, "\r\n", "\n")}
	d.crlf = d.text != source

	decoder := yaml.NewDecoder(strings.NewReader(d.text))
	var second yaml.Node
	switch err := decoder.Decode(d.top); {
	case errors.Is(err, io.EOF):
		d.top = &yaml.Node{Kind: yaml.DocumentNode, Content: []*yaml.Node{{Kind: yaml.MappingNode}}}
		d.preamble = strings.TrimLeft(strings.TrimSpace(d.text)+"\n", "\n")
	case err != nil:
		return nil, config.SyntaxError(path, err)
	case !errors.Is(decoder.Decode(&second), io.EOF):
		return nil, fmt.Errorf("%s has a second document: remove the --- that starts it", path)
	}
	return d, nil
}

// bytes returns the edited file.
func (d *document) bytes() ([]byte, error) {
	if d.err != nil {
		return nil, d.err
	}
	d.keepParagraphs()
	out := bytes.NewBufferString(d.preamble)
	encoder := yaml.NewEncoder(out)
	encoder.SetIndent(2)
	if err := errors.Join(encoder.Encode(d.top), encoder.Close()); err != nil {
		return nil, fmt.Errorf("%s: %w", d.path, err)
	}
	if d.crlf {
		return bytes.ReplaceAll(out.Bytes(), []byte("\n"), []byte("\r\n")), nil
	}
	return out.Bytes(), nil
}

// keepParagraphs asks for the blank lines between top-level keys, which the encoder would drop.
func (d *document) keepParagraphs() {
	lines := strings.Split(d.text, "\n")
	root := d.top.Content[0].Content
	for i := 2; i < len(root); i += 2 {
		above := root[i].Line - 2 // This indexes the line above the key, since Line counts from 1.
		for above >= 0 && above < len(lines) && strings.HasPrefix(lines[above], "#") {
			above--
		}
		if above >= 0 && above < len(lines) && lines[above] == "" && root[i-2].FootComment == "" {
			root[i].HeadComment = "\n" + root[i].HeadComment
		}
	}
}

// find returns the value at path, or an empty node.
func (d *document) find(path string) *yaml.Node {
	n := d.top.Content[0]
	for key := range strings.SplitSeq(path, ".") {
		i := valueIndex(n, key)
		if i < 0 {
			return &yaml.Node{}
		}
		n = cmp.Or(n.Content[i].Alias, n.Content[i])
	}
	return n
}

// scalar returns the text at path, or "".
func (d *document) scalar(path string) string {
	if n := d.find(path); !null(n) {
		return strings.TrimSpace(n.Value)
	}
	return ""
}

// list returns the texts in the sequence at path.
func (d *document) list(path string) []string {
	var values []string
	for _, item := range d.find(path).Content {
		values = append(values, cmp.Or(item.Alias, item).Value)
	}
	return values
}

// set makes the value at path a string, and keeps its style of quotes.
func (d *document) set(path, value string) {
	n := d.reach(path, yaml.ScalarNode)
	n.Style &= yaml.SingleQuotedStyle | yaml.DoubleQuotedStyle
	n.SetString(value)
}

// push appends value to the sequence at path.
func (d *document) push(path string, value any) {
	n := d.reach(path, yaml.SequenceNode)
	item := &yaml.Node{}
	d.err = cmp.Or(d.err, item.Encode(value))
	n.Content = append(n.Content, item)
}

// reach returns the node at path for editing, and makes what is missing on the way.
func (d *document) reach(path string, kind yaml.Kind) *yaml.Node {
	keyNode, n := d.top, d.top.Content[0] // The root has no key, so its comments go to the document.
	for key := range strings.SplitSeq(path, ".") {
		if !d.convert(keyNode, n, yaml.MappingNode, path) {
			return &yaml.Node{}
		}
		if valueIndex(n, key) < 0 {
			n.Content = append(n.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: key}, &yaml.Node{})
		}
		i := valueIndex(n, key)
		keyNode = n.Content[i-1]
		n = n.Content[i]
	}
	if !d.convert(keyNode, n, kind, path) {
		return &yaml.Node{}
	}
	return n
}

// convert makes n, the value of key, a node of the given kind, and reports whether that was possible without loss.
func (d *document) convert(key, n *yaml.Node, kind yaml.Kind, path string) bool {
	var cause string
	switch {
	case n.Alias != nil || n.Anchor != "" || valueIndex(n, "<<") >= 0:
		cause = "an anchor, alias or merge is in the way: write the values out"
	case kind != yaml.ScalarNode && (null(n) || n.Kind == kind && len(n.Content) == 0):
		// A block has no line of its own for the comment that followed {} or null.
		key.LineComment = cmp.Or(key.LineComment, n.LineComment)
		*n = yaml.Node{Kind: kind, HeadComment: n.HeadComment, FootComment: n.FootComment}
	case null(n), n.Kind == kind: // It can be set as it is.
	case kind == yaml.SequenceNode: // A lone value becomes a sequence of one.
		only := *n
		*n = yaml.Node{Kind: kind, Content: []*yaml.Node{&only}}
	default:
		cause = "this value has the wrong form: correct it"
	}
	if cause != "" {
		d.err = cmp.Or(d.err, fmt.Errorf("%s:%d: cannot set %s: %s", d.path, n.Line, path, cause))
	}
	return cause == ""
}

// drop removes value from the sequence at path, and the sequence if that empties it.
func (d *document) drop(path, value string) {
	if i := slices.Index(d.list(path), value); i >= 0 {
		n := d.find(path)
		d.cut(n, i, i+1)
		if len(n.Content) == 0 {
			d.remove(path)
		}
	}
}

// remove deletes the key at path, and every mapping above it that this empties.
func (d *document) remove(path string) {
	parent := d.top.Content[0]
	above, key := "", path
	if dot := strings.LastIndex(path, "."); dot >= 0 {
		above = path[:dot]
		key = path[dot+1:]
		parent = d.find(above)
	}
	if i := valueIndex(parent, key); i >= 0 {
		d.cut(parent, i-1, i+1)
		if len(parent.Content) == 0 && above != "" {
			d.remove(above)
		}
	}
}

// cut deletes some of n's children. Their comments are the user's, and move to the end.
func (d *document) cut(n *yaml.Node, from, to int) {
	for _, child := range n.Content[from:to] {
		for _, comment := range []string{child.HeadComment, child.LineComment, child.FootComment} {
			d.top.FootComment = strings.TrimSpace(d.top.FootComment + "\n" + comment)
		}
	}
	n.Content = slices.Delete(n.Content, from, to)
}

// valueIndex finds key's value among a mapping's children, or returns -1. Of two
// equal keys the last counts, as it does for repowire.
func valueIndex(n *yaml.Node, key string) int {
	if n.Kind != yaml.MappingNode {
		return -1
	}
	for i := len(n.Content) - 2; i >= 0; i -= 2 {
		if n.Content[i].Value == key {
			return i + 1
		}
	}
	return -1
}

func null(n *yaml.Node) bool { return n.Kind == 0 || n.Tag == "!!null" }
