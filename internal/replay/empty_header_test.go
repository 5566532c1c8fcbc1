package replay_test

import (
	"testing"

	"github.com/otelsink/otelsink/internal/delivery"
	"github.com/otelsink/otelsink/internal/replay"
)

func TestAReplayTellsAnEmptyHeaderFromNone(t *testing.T) {
	for records, headers := range map[int]map[string]string{0: {"Private": ""}, 2: nil} {
		const list = `- {when: '"private" in headers', drop: true}`
		s := newScene(t, nil)
		cfg := s.withRules(list)
		cfg.Input.MaxItems = 1
		writer, err := delivery.New(cfg)
		if err != nil {
			t.Fatal(err)
		}
		batch := writer.Batch(s.Ctx)
		batch.Add(&delivery.Message{ID: "m", Value: twoLogs, Headers: headers})
		batch.Wait()
		writer.Close(s.Ctx)
		s.wantOutcomesUnder(s.withRules(list), replay.Replayed)
		s.wantRecords(logsTopic, records)
	}
}
