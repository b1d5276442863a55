package sequence

// Period names the span of days that one counter covers, by its first day,
// written as the number yyyymmdd. It is zero for a sequence that never resets.
type Period int32
