package fn

// textCache keeps what one worker has compiled from a pattern, unit or zone. Most calls have just one.
type textCache[T any] struct {
	compile func(text string) (T, error)
	known   map[string]T
	latest  string
	result  T
}

// maxCachedTexts bounds the memory that a column of patterns takes.
const maxCachedTexts = 64

func (c *textCache[T]) get(text string) (T, error) {
	if c.known != nil && text == c.latest {
		return c.result, nil
	}
	result, ok := c.known[text]
	if !ok {
		var err error
		if result, err = c.compile(text); err != nil {
			return result, err
		}
		if c.known == nil || len(c.known) == maxCachedTexts {
			c.known = map[string]T{}
		}
		c.known[text] = result
	}
	c.latest, c.result = text, result
	return result, nil
}
