package diagnosis

// Progress is how the watch caches of quiet types learn that the store has moved on.
type Progress string

// What reading can show. The zero value is that it showed nothing.
const (
	// Answered: a consistent LIST carries a cache on, so the API server asks the store for progress and is answered.
	Answered Progress = "answered"
	// Prompt: no read waits, but that may be due to frequent periodic progress, or to there being no cache.
	Prompt Progress = "prompt"
	// Unasked: a consistent LIST goes past the cache, which then waits for periodic progress.
	Unasked Progress = "unasked"
	// Unanswered: a consistent LIST itself waits for periodic progress.
	Unanswered Progress = "unanswered"
)
