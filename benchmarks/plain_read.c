/* The least that any metric over all of its input can cost: one read of the bytes. */
#include <stdint.h>
#include <string.h>

typedef uint32_t Line __attribute__((vector_size(64)));

/* `count` and `ahead`, the distance of the prefetch, are in 32-bit words. The result depends on
 * each word, so that none of the reads is dropped. */
uint32_t plain_read(const uint32_t* words, int64_t count, int ahead, int threads) {
  const int64_t lines = count / 16, share = (lines + threads - 1) / threads;
  uint32_t folded = 0;
#pragma omp parallel for reduction(^ : folded) num_threads(threads) if (count > 1 << 17)
  for (int part = 0; part < threads; ++part) {
    const int64_t end = (part + 1) * share < lines ? (part + 1) * share : lines;
    Line all = {0}, line;
    for (int64_t i = part * share; i < end; ++i) {
      __builtin_prefetch(words + 16 * i + ahead);
      memcpy(&line, words + 16 * i, sizeof line);
      all ^= line;
    }
    for (int i = 0; i < 16; ++i) folded ^= all[i];
  }
  for (int64_t i = 16 * lines; i < count; ++i) folded ^= words[i];
  return folded;
}
