package schedule

import (
	"errors"
	"strings"
	"time"
)

// everyYear is the layout of a date without a year.
const everyYear = "01-02"

// blackout is a range of days, both ends included. They are spelt in layout, so they sort as text.
type blackout struct {
	text        string
	layout      string
	first, last string
}

func parseBlackout(text string) (blackout, error) {
	first, last, isRange := strings.Cut(text, "..")
	if !isRange {
		last = first
	}
	b := blackout{text: text, layout: time.DateOnly, first: strings.TrimSpace(first), last: strings.TrimSpace(last)}
	if len(b.first) == len(everyYear) {
		b.layout = everyYear
	}
	for _, day := range []string{b.first, b.last} {
		if _, err := time.Parse(b.layout, day); err != nil {
			return b, errors.New("give a date or a range, such as 2030-12-24 or 2030-12-20..2031-01-03; without the years it holds every year")
		}
	}
	if b.layout != everyYear && b.first > b.last {
		return b, errors.New("it ends before it begins")
	}
	return b, nil
}

func (b blackout) covers(wall time.Time) bool {
	day := wall.Format(b.layout)
	if b.first > b.last { // over the new year
		return day >= b.first || day <= b.last
	}
	return day >= b.first && day <= b.last
}
