package httpapi

import (
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/raftid/raftid/internal/issuer"
)

// maxDigits is the length of the largest ID.
const maxDigits = 19

// listStyle is the punctuation of a list of IDs. The IDs are rendered by hand
// because a batch's time goes almost wholly into its text.
type listStyle struct {
	contentType          []string
	open, between, close string
	// quote stands around each number.
	quote string
	// json is set if a formatted ID must be written as a JSON string.
	json bool
}

var (
	jsonList = &listStyle{contentType: contentJSON, open: `{"ids":[`, between: ",", close: "]}\n", quote: `"`, json: true}
	lineList = &listStyle{contentType: contentText, between: "\n", close: "\n"}
	// commaList is how Leaf and Tinyid write one ID, and Tinyid several.
	commaList = &listStyle{contentType: contentText, between: ","}
)

// acceptedStyle picks lines of text only for a caller that prefers them to
// JSON. Many HTTP libraries name both types by default, and expect JSON.
func (c *call) acceptedStyle() *listStyle {
	accept := c.request.Header["Accept"]
	if len(accept) > 0 && strings.Contains(accept[0], "text/plain") &&
		quality(accept[0], "text/plain") > quality(accept[0], "application/json") {
		return lineList
	}
	return jsonList
}

// quality returns the weight that an Accept header gives a type by name.
func quality(accept, mediaType string) float64 {
	for item := range strings.SplitSeq(accept, ",") {
		name, parameters, _ := strings.Cut(item, ";")
		if strings.TrimSpace(name) != mediaType {
			continue
		}
		if _, text, weighted := strings.Cut(parameters, "q="); weighted {
			weight, _ := strconv.ParseFloat(strings.TrimSpace(text), 64)
			return weight
		}
		return 1
	}
	return 0
}

func (c *call) sendNumbers(style *listStyle, numbers *issuer.Numbers) error {
	if numbers.Texts != nil {
		return c.send(style.contentType, style.appendTexts(c.buffer[:0], numbers.Texts))
	}
	ids := slices.Grow(c.ids[:0], int(numbers.Count))
	for i := range numbers.Count {
		ids = append(ids, numbers.At(i))
	}
	return c.sendIDs(style, ids)
}

// sendIDs replies with IDs that were appended to c.ids[:0].
func (c *call) sendIDs(style *listStyle, ids []int64) error {
	c.ids = ids
	return c.send(style.contentType, style.appendIDs(c.buffer[:0], ids))
}

// appendIDs renders one or more IDs. Neighbours in a batch mostly differ only in
// their last four digits, so the text before those is copied, not worked out.
func (style *listStyle) appendIDs(dst []byte, ids []int64) []byte {
	const tail = 10_000
	dst = slices.Grow(dst, len(style.open)+len(ids)*(maxDigits+2*len(style.quote)+len(style.between))+len(style.close))
	dst = append(append(dst, style.open...), style.quote...)
	dst = strconv.AppendInt(dst, ids[0], 10)

	var storage [maxDigits + 8]byte
	punctuation := append(append(append(storage[:0], style.quote...), style.between...), style.quote...)
	head, headValue := punctuation, int64(0)
	for _, id := range ids[1:] {
		if id < tail {
			dst = strconv.AppendInt(append(dst, punctuation...), id, 10)
			continue
		}
		if id/tail != headValue {
			headValue = id / tail
			head = strconv.AppendInt(punctuation, headValue, 10)
		}
		low := uint32(id % tail)
		dst = append(append(dst, head...),
			'0'+byte(low/1000), '0'+byte(low/100%10), '0'+byte(low/10%10), '0'+byte(low%10))
	}
	return append(append(dst, style.quote...), style.close...)
}

func (style *listStyle) appendTexts(dst []byte, texts []string) []byte {
	dst = slices.Grow(dst, len(style.open)+len(texts)*(len(texts[0])+4)+len(style.close))
	dst = append(dst, style.open...)
	for i, text := range texts {
		if i > 0 {
			dst = append(dst, style.between...)
		}
		if style.json {
			dst = appendString(dst, text)
		} else {
			dst = append(dst, text...)
		}
	}
	return append(dst, style.close...)
}

// appendString appends text as a JSON string.
func appendString(dst []byte, text string) []byte {
	dst, _ = jsontext.AppendQuote(dst, text) // It reports invalid UTF-8, but replaces it too.
	return dst
}
