// A CUDA driver whose calls do nothing once `idle` is set. It is linked with the emulator, which
// serves all other functions, and these too until then, so that a kernel passes its first-use
// check.
#include <dlfcn.h>
#include <stdint.h>

int idle;

typedef uintptr_t Word;
typedef int (*Function)(Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word);

// Each of these takes up to 11 integers or pointers, and the spare ones are passed on harmlessly.
#define IDLE(name)                                                                          \
  int name(Word a, Word b, Word c, Word d, Word e, Word f, Word g, Word h, Word i, Word j,  \
           Word k) {                                                                        \
    return idle ? 0 : ((Function)dlsym(RTLD_NEXT, #name))(a, b, c, d, e, f, g, h, i, j, k); \
  }

IDLE(cuLaunchKernel)
IDLE(cuEventRecord)
IDLE(cuMemsetD8Async)
IDLE(cuMemcpyHtoDAsync_v2)
