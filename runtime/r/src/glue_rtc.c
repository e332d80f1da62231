/* Compiles and launches CUDA kernels on MXNet's engine, through the C interface of mx.rtc. */
#include <locale.h>

#include "glue.h"

static struct {
  int (*create_module)(const char*, int, const char**, int, const char**, void**);
  int (*create_kernel)(void*, const char*, int, int*, int*, int*, void**);
  int (*call)(void*, int, void**, uint32_t, uint32_t, uint32_t, uint32_t, uint32_t, uint32_t,
              uint32_t);
  int (*memory)(int, uint64_t*, uint64_t*);
} mx;

/* `types` are the flags of the three inputs, -1 for one that is absent. `counts` are those of the
 * accumulators, the integers and the reals. The module stays loaded for the life of the process. */
SEXP glue_rtc_build(SEXP source, SEXP options, SEXP types, SEXP counts, SEXP gpu) {
  glue_find_mxnet("MXRtcCudaModuleCreate", &mx.create_module);
  glue_find_mxnet("MXRtcCudaKernelCreate", &mx.create_kernel);
  glue_find_mxnet("MXRtcCudaKernelCall", &mx.call);
  glue_find_mxnet("MXGetGPUMemoryInformation64", &mx.memory);
  /* A module loads into the calling thread's CUDA context, and this gives the thread one. */
  uint64_t free_bytes, all_bytes;
  mx.memory(Rf_asInteger(gpu), &free_bytes, &all_bytes);

  const char** texts = (const char**)R_alloc(LENGTH(options), sizeof *texts);
  for (int i = 0; i < LENGTH(options); ++i) texts[i] = CHAR(STRING_ELT(options, i));
  void *module, *kernel;
  /* NVRTC 11 would leave this thread in the C locale. */
  const locale_t locale = uselocale((locale_t)0);
  const int status =
      mx.create_module(CHAR(STRING_ELT(source, 0)), LENGTH(options), texts, 0, NULL, &module);
  uselocale(locale);
  glue_check_mxnet(status);

  const int inputs = LENGTH(types), arrays = inputs + INTEGER(counts)[0];
  const int first_real = arrays + INTEGER(counts)[1], count = first_real + INTEGER(counts)[2];
  int* is_array = (int*)R_alloc(3 * count, sizeof(int));
  int *is_const = is_array + count, *type = is_const + count;
  for (int i = 0; i < count; ++i) {
    const int is_accumulator = i >= inputs && i < arrays;
    const int is_input = i < inputs && INTEGER(types)[i] >= 0;
    is_array[i] = is_accumulator || is_input;
    is_const[i] = !is_accumulator;
    type[i] = is_accumulator || i >= first_real ? MXM_FLOAT64 : MXM_INT64;
    if (is_input) type[i] = INTEGER(types)[i];
  }
  glue_check_mxnet(
      mx.create_kernel(module, "mxm_update", count, is_array, is_const, type, &kernel));
  return R_MakeExternalPtr(kernel, R_NilValue, R_NilValue);
}

/* `grid` is the GPU's number, the blocks and the threads of each. */
SEXP glue_rtc_launch(SEXP kernel, SEXP grid, SEXP arrays, SEXP integers, SEXP reals) {
  const int count = LENGTH(arrays) + LENGTH(integers) + LENGTH(reals);
  void** arguments = (void**)R_alloc(count, sizeof *arguments);
  int64_t* wholes = (int64_t*)R_alloc(LENGTH(integers), sizeof *wholes);
  int64_t null = 0;
  void** next = arguments;
  for (int i = 0; i < LENGTH(arrays); ++i) {
    SEXP array = VECTOR_ELT(arrays, i);
    *next++ = array == R_NilValue ? &null : glue_ndarray_handle(array, "x");
  }
  for (int i = 0; i < LENGTH(integers); ++i) {
    wholes[i] = (int64_t)REAL(integers)[i];
    *next++ = &wholes[i];
  }
  for (int i = 0; i < LENGTH(reals); ++i) *next++ = &REAL(reals)[i];
  const int* shape = INTEGER(grid);
  glue_check_mxnet(
      mx.call(R_ExternalPtrAddr(kernel), shape[0], arguments, shape[1], 1, 1, shape[2], 1, 1, 0));
  return R_NilValue;
}
