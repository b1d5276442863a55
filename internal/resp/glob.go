package resp

// matchGlob reports whether text matches a pattern in Redis's syntax: *, ?,
// [abc], [^a-c], and \ to take the next byte as it is. Only the latest star is
// ever retried, so the cost is at most the product of the two lengths.
func matchGlob(pattern, text []byte) bool {
	var afterStar, unstarred []byte
	starred := false
	for {
		if len(pattern) > 0 && pattern[0] == '*' {
			pattern = pattern[1:]
			starred, afterStar, unstarred = true, pattern, text
			continue
		}
		if len(text) == 0 {
			return len(pattern) == 0
		}
		if rest, ok := matchByte(pattern, text[0]); ok {
			pattern, text = rest, text[1:]
			continue
		}
		if !starred {
			return false
		}
		unstarred = unstarred[1:]
		pattern, text = afterStar, unstarred
	}
}

// matchByte matches c with the pattern's first element, and returns the others.
func matchByte(pattern []byte, c byte) (rest []byte, ok bool) {
	switch {
	case len(pattern) == 0:
		return nil, false
	case pattern[0] == '?':
		return pattern[1:], true
	case pattern[0] == '[':
		return matchClass(pattern[1:], c)
	case pattern[0] == '\\' && len(pattern) > 1:
		return pattern[2:], pattern[1] == c
	}
	return pattern[1:], pattern[0] == c
}

// matchClass takes an unclosed class to end with the pattern, as Redis does.
func matchClass(class []byte, c byte) (rest []byte, ok bool) {
	negated := len(class) > 0 && class[0] == '^'
	if negated {
		class = class[1:]
	}
	for len(class) > 0 && class[0] != ']' {
		low, high, width := class[0], class[0], 1
		switch {
		case class[0] == '\\' && len(class) > 1:
			low, high, width = class[1], class[1], 2
		case len(class) > 2 && class[1] == '-':
			low, high, width = min(class[0], class[2]), max(class[0], class[2]), 3
		}
		ok, class = ok || low <= c && c <= high, class[width:]
	}
	return class[min(1, len(class)):], ok != negated
}
