package batch_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/seckill-go/seckill/pkg/batch"
)

// BenchmarkOverlap has a crowd share a server that is a millisecond away.
func BenchmarkOverlap(b *testing.B) {
	for _, overlap := range []bool{false, true} {
		b.Run(fmt.Sprint(overlap), func(b *testing.B) {
			batcher := batch.New(func(string, []*batch.Call[int, int]) error {
				time.Sleep(time.Millisecond)
				return nil
			}, batch.Options[int]{MaxBatch: 256, Overlap: overlap})
			defer batcher.Close()
			b.SetParallelism(256)
			b.RunParallel(func(pb *testing.PB) {
				for pb.Next() {
					if _, err := batcher.Do(b.Context(), "key", 0); err != nil {
						b.Error(err)
					}
				}
			})
		})
	}
}
