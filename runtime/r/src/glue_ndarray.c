/* MXNDArray objects, and the few things that MXNet's R package cannot do with them: make and read
 * float64 arrays, and free an array before the garbage collector does. */
#include <dlfcn.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "glue.h"

/* What an MXNDArray points to. Its finalizer leaves a moved handle alone. */
typedef struct {
  void* handle;
  bool writable;
  bool moved;
} blob;

static struct {
  int attached;
  const char* (*last_error)(void);
  int (*create)(const uint32_t*, uint32_t, int, int, int, int, void**);
  int (*release)(void*);
  int (*data)(void*, void**);
  int (*shape)(void*, int*, const int**);
  int (*dtype)(void*, int*);
  int (*storage)(void*, int*);
  int (*context)(void*, int*, int*);
  int (*push)(void (*)(void*, void*), void*, void (*)(void*), const int*, void**, int, void**, int,
              const int*, int, const char*);
  int (*wait_all)(void);
} mx;

/* The mxnet package loads libmxnet globally, so nothing has to be linked against it. */
void glue_find_mxnet(const char* name, void* function) {
  static void* process;
  if (!process) process = dlopen(NULL, RTLD_LAZY);
  void* address = dlsym(process, name);
  if (!address) Rf_errorcall(R_NilValue, "MXNet is not loaded; call library(mxnet) first.");
  memcpy(function, &address, sizeof address);
}

static void attach(void) {
  if (mx.attached) return;
  glue_find_mxnet("MXGetLastError", &mx.last_error);
  glue_find_mxnet("MXNDArrayCreateEx", &mx.create);
  glue_find_mxnet("MXNDArrayFree", &mx.release);
  glue_find_mxnet("MXNDArrayGetData", &mx.data);
  glue_find_mxnet("MXNDArrayGetShapeEx", &mx.shape);
  glue_find_mxnet("MXNDArrayGetDType", &mx.dtype);
  glue_find_mxnet("MXNDArrayGetStorageType", &mx.storage);
  glue_find_mxnet("MXNDArrayGetContext", &mx.context);
  glue_find_mxnet("MXEnginePushSyncND", &mx.push);
  glue_find_mxnet("MXNDArrayWaitAll", &mx.wait_all);
  glue_check(mxm_attach_mxnet(NULL));
  mx.attached = 1;
}

void glue_check_mxnet(int status) {
  if (status) Rf_errorcall(R_NilValue, "MXNet failed: %s", mx.last_error());
}

int glue_is_ndarray(SEXP x) { return TYPEOF(x) == EXTPTRSXP && Rf_inherits(x, "MXNDArray"); }

void* glue_ndarray_handle(SEXP x, const char* role) {
  if (!glue_is_ndarray(x)) Rf_errorcall(R_NilValue, "`%s` is not an MXNDArray.", role);
  const blob* array = R_ExternalPtrAddr(x);
  if (!array || !array->handle) {
    Rf_errorcall(R_NilValue,
                 "`%s` is an MXNDArray that was saved and restored, which loses its data; "
                 "use mx.nd.save() and mx.nd.load().", role);
  }
  if (array->moved) {
    Rf_errorcall(R_NilValue,
                 "`%s` is an MXNDArray that was moved by `out =`; use the array that that call "
                 "returned.", role);
  }
  attach();
  return array->handle;
}

SEXP glue_nd_check(SEXP x, SEXP role) {
  glue_ndarray_handle(x, CHAR(STRING_ELT(role, 0)));
  return x;
}

static void finalize(SEXP x) {
  blob* array = R_ExternalPtrAddr(x);
  if (array->handle && !array->moved) mx.release(array->handle);
  R_ClearExternalPtr(x);
}

static SEXP new_ndarray(SEXP dim, int dtype, int device_type, int device_id) {
  attach();
  int ndim = LENGTH(dim);
  uint32_t* shape = (uint32_t*)R_alloc(ndim, sizeof(uint32_t));
  for (int i = 0; i < ndim; ++i) shape[i] = INTEGER(dim)[ndim - 1 - i];
  SEXP memory = PROTECT(Rf_allocVector(RAWSXP, sizeof(blob)));
  blob* array = (blob*)RAW(memory);
  *array = (blob){NULL, true, false};
  SEXP x = PROTECT(R_MakeExternalPtr(array, R_NilValue, memory));
  R_RegisterCFinalizer(x, finalize);
  Rf_setAttrib(x, R_ClassSymbol, PROTECT(Rf_mkString("MXNDArray")));
  glue_check_mxnet(mx.create(shape, ndim, device_type, device_id, 0, dtype, &array->handle));
  UNPROTECT(3);
  return x;
}

SEXP glue_nd_empty(SEXP dim, SEXP dtype, SEXP device) {
  return new_ndarray(dim, Rf_asInteger(dtype), INTEGER(device)[0], INTEGER(device)[1]);
}

/* Nothing is queued on a new array, so it is filled directly. MXNet's own copy would wait behind
 * whatever the engine is running. */
SEXP glue_nd_from_doubles(SEXP values, SEXP dim, SEXP cpu) {
  double size = 1;
  for (int i = 0; i < LENGTH(dim); ++i) size *= INTEGER(dim)[i];
  if (size != XLENGTH(values) || size == 0) Rf_error("the values do not fill the dimensions");
  SEXP x = PROTECT(new_ndarray(dim, MXM_FLOAT64, MXM_CPU, Rf_asInteger(cpu)));
  void* data;
  glue_check_mxnet(mx.data(glue_ndarray_handle(x, "x"), &data));
  memcpy(data, REAL_RO(values), XLENGTH(values) * sizeof(double));
  UNPROTECT(1);
  return x;
}

SEXP glue_nd_info(SEXP x) {
  void* handle = glue_ndarray_handle(x, "x");
  int dtype, storage, type, id, ndim;
  const int* shape;
  glue_check_mxnet(mx.dtype(handle, &dtype));
  glue_check_mxnet(mx.storage(handle, &storage));
  glue_check_mxnet(mx.context(handle, &type, &id));
  glue_check_mxnet(mx.shape(handle, &ndim, &shape));
  const char* names[] = {"dim", "dtype", "sparse", "device", ""};
  SEXP info = PROTECT(Rf_mkNamed(VECSXP, names));
  int* dim = INTEGER(SET_VECTOR_ELT(info, 0, Rf_allocVector(INTSXP, ndim > 0 ? ndim : 0)));
  for (int i = 0; i < ndim; ++i) dim[i] = shape[ndim - 1 - i];
  SET_VECTOR_ELT(info, 1, Rf_ScalarInteger(dtype));
  SET_VECTOR_ELT(info, 2, Rf_ScalarLogical(storage > 0));
  int* device = INTEGER(SET_VECTOR_ELT(info, 3, Rf_allocVector(INTSXP, 2)));
  /* Pinned and shared memory are host memory too. */
  device[0] = type == MXM_GPU ? MXM_GPU : MXM_CPU;
  device[1] = id;
  UNPROTECT(1);
  return info;
}

/* Whichever of the engine and R lets go of a flag last frees it. */
static void let_go(void* flag) {
  if (atomic_exchange((atomic_bool*)flag, true)) free(flag);
}

static void finalize_flag(SEXP x) {
  if (R_ExternalPtrAddr(x)) let_go(R_ExternalPtrAddr(x));
}

static void do_nothing(void* context, void* flag) {}

/* Waits until the operators that write an array have run or been skipped. MXNet's own wait cannot
 * be interrupted, and it clears a failure, after which queued operators compute on garbage. */
SEXP glue_nd_wait(SEXP x) {
  void* handle = glue_ndarray_handle(x, "x");
  SEXP owner = PROTECT(R_MakeExternalPtr(NULL, R_NilValue, R_NilValue));
  R_RegisterCFinalizer(owner, finalize_flag);
  atomic_bool* done = malloc(sizeof *done);
  if (!done) Rf_error("out of memory");
  atomic_init(done, false);
  R_SetExternalPtrAddr(owner, done);
  int context[2], run_here_if_ready = 4; /* FnProperty::kAsync */
  glue_check_mxnet(mx.context(handle, &context[0], &context[1]));
  glue_check_mxnet(mx.push(do_nothing, done, let_go, context, &handle, 1, NULL, 0,
                           &run_here_if_ready, 1, "mxmetrics_wait"));
  for (long pause = 20000; !atomic_load(done); pause += pause < 1000000 ? pause / 8 : 0) {
    R_CheckUserInterrupt();
    nanosleep(&(struct timespec){0, pause}, NULL);
  }
  UNPROTECT(1);
  return R_NilValue;
}

/* The values of a float64 vector on the CPU that has been waited for. */
SEXP glue_nd_read(SEXP x) {
  void *handle = glue_ndarray_handle(x, "x"), *data;
  int dtype, type, id, ndim;
  const int* shape;
  glue_check_mxnet(mx.dtype(handle, &dtype));
  glue_check_mxnet(mx.context(handle, &type, &id));
  glue_check_mxnet(mx.shape(handle, &ndim, &shape));
  if (dtype != MXM_FLOAT64 || type != MXM_CPU || ndim != 1) Rf_error("not a float64 vector");
  R_xlen_t size = shape[0];
  glue_check_mxnet(mx.data(handle, &data));
  SEXP values = Rf_allocVector(REALSXP, size);
  memcpy(REAL(values), data, size * sizeof(double));
  return values;
}

/* Lets the engine run dry and forget its failures, which would otherwise spread to every later
 * operator that shares scratch memory with a skipped one. */
SEXP glue_nd_recover(void) {
  attach();
  mx.wait_all();
  return R_NilValue;
}

/* Operators that are still queued keep the memory that they need. */
SEXP glue_nd_release(SEXP arrays, SEXP except) {
  for (R_xlen_t i = 0; i < XLENGTH(arrays); ++i) {
    SEXP x = VECTOR_ELT(arrays, i);
    blob* array = glue_is_ndarray(x) ? R_ExternalPtrAddr(x) : NULL;
    if (!array || array->moved || x == except) continue;
    attach();
    array->moved = true;
    mx.release(array->handle);
  }
  return R_NilValue;
}

SEXP glue_nd_last_error(void) {
  attach();
  return Rf_mkString(mx.last_error());
}
