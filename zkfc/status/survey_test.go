package status

import (
	"testing"
	"time"

	"understudy/hdfsconf"
)

func TestOnlyAShallowSurveySharesOneThatBeganEarlier(t *testing.T) {
	for d, want := range map[depth]bool{shallow: true, fresh: false, deep: false} {
		overlapping := &Status{At: time.Now().Add(-time.Second), Took: time.Hour}
		s := &Surveyor{options: Options{Nameservice: &hdfsconf.Nameservice{NameNodes: []*hdfsconf.NameNode{{}}}}, last: overlapping, lastDepth: deep}
		if shared := s.survey(t.Context(), d) == overlapping; shared != want {
			t.Errorf("depth %d: shared is %t", d, shared)
		}
	}
}
