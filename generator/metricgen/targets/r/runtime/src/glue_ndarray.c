/* MXNDArray objects, and the few things that MXNet's R package cannot do with them: make and read
 * float64 arrays, and free an array before the garbage collector does. */
#include <dlfcn.h>
#include <stdbool.h>
#include <string.h>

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
  int (*copy_to_host)(void*, void*, size_t);
} mx;

static void find(void* process, const char* name, void* function) {
  void* address = dlsym(process, name);
  if (!address) Rf_errorcall(R_NilValue, "MXNet is not loaded; call library(mxnet) first.");
  memcpy(function, &address, sizeof address);
}

/* The mxnet package loads libmxnet globally, so nothing has to be linked against it. */
static void attach(void) {
  static void* process;
  if (mx.attached) return;
  if (!process) process = dlopen(NULL, RTLD_LAZY);
  find(process, "MXGetLastError", &mx.last_error);
  find(process, "MXNDArrayCreateEx", &mx.create);
  find(process, "MXNDArrayFree", &mx.release);
  find(process, "MXNDArrayGetData", &mx.data);
  find(process, "MXNDArrayGetShapeEx", &mx.shape);
  find(process, "MXNDArrayGetDType", &mx.dtype);
  find(process, "MXNDArrayGetStorageType", &mx.storage);
  find(process, "MXNDArrayGetContext", &mx.context);
  find(process, "MXNDArraySyncCopyToCPU", &mx.copy_to_host);
  glue_check(mxm_attach_mxnet(NULL));
  mx.attached = 1;
}

static void check(int status) {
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
  check(mx.create(shape, ndim, device_type, device_id, 0, dtype, &array->handle));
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
  check(mx.data(glue_ndarray_handle(x, "x"), &data));
  memcpy(data, REAL_RO(values), XLENGTH(values) * sizeof(double));
  UNPROTECT(1);
  return x;
}

SEXP glue_nd_info(SEXP x) {
  void* handle = glue_ndarray_handle(x, "x");
  int dtype, storage, type, id, ndim;
  const int* shape;
  check(mx.dtype(handle, &dtype));
  check(mx.storage(handle, &storage));
  check(mx.context(handle, &type, &id));
  check(mx.shape(handle, &ndim, &shape));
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

/* Waits for a float64 vector and returns its values, or NULL if an operator before it failed. */
SEXP glue_nd_read(SEXP x) {
  void* handle = glue_ndarray_handle(x, "x");
  int dtype, ndim;
  const int* shape;
  check(mx.dtype(handle, &dtype));
  check(mx.shape(handle, &ndim, &shape));
  if (dtype != MXM_FLOAT64 || ndim != 1) Rf_error("expected a float64 vector");
  SEXP values = Rf_allocVector(REALSXP, shape[0]);
  return mx.copy_to_host(handle, REAL(values), XLENGTH(values)) ? R_NilValue : values;
}

/* Operators that are still queued keep the memory that they need. */
SEXP glue_nd_release(SEXP arrays) {
  for (R_xlen_t i = 0; i < XLENGTH(arrays); ++i) {
    SEXP x = VECTOR_ELT(arrays, i);
    blob* array = glue_is_ndarray(x) ? R_ExternalPtrAddr(x) : NULL;
    if (!array || array->moved) continue;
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
