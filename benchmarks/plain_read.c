/* The least that any metric over all of its input can cost: one read of the bytes. */
#include <stdint.h>
#include <string.h>

/* A vector that is wider than the registers would go through memory, at a quarter of the speed. */
#if defined(__AVX512F__)
#define WORDS 16
#elif defined(__AVX2__)
#define WORDS 8
#else
#define WORDS 4
#endif
typedef uint32_t Register __attribute__((vector_size(4 * WORDS)));

/* `count` and `ahead`, the distance of the prefetch, are in 32-bit words. The result depends on
 * each word, so that none of the reads is dropped. */
uint32_t plain_read(const uint32_t* words, int64_t count, int ahead, int threads) {
  const int64_t lines = count / 16, share = (lines + threads - 1) / threads;
  uint32_t folded = 0;
#pragma omp parallel for reduction(^ : folded) num_threads(threads) if (count > 1 << 17)
  for (int part = 0; part < threads; ++part) {
    const int64_t end = (part + 1) * share < lines ? (part + 1) * share : lines;
    Register all = {0}, some;
    for (int64_t i = part * share; i < end; ++i) {
      __builtin_prefetch(words + 16 * i + ahead);
      for (int at = 0; at < 16; at += WORDS) {
        memcpy(&some, words + 16 * i + at, sizeof some);
        all ^= some;
      }
    }
    for (int i = 0; i < WORDS; ++i) folded ^= all[i];
  }
  for (int64_t i = 16 * lines; i < count; ++i) folded ^= words[i];
  return folded;
}
