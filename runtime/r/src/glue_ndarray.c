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

enum { CPU = 1 };

static struct {
  int attached;
  const char* (*last_error)(void);
  int (*create)(const uint32_t*, uint32_t, int, int, int, int, void**);
  int (*release)(void*);
  int (*data)(void*, void**);
  int (*shape)(void*, int*, const int**);
  int (*write)(void*, const void*, size_t);
  int (*read)(void*, void*, size_t);
} mx;

/* The mxnet package loads libmxnet globally, so nothing has to be linked against it. */
static void find(const char* name, void* function) {
  static void* process;
  if (!process) process = dlopen(NULL, RTLD_LAZY);
  void* address = dlsym(process, name);
  if (!address) Rf_errorcall(R_NilValue, "MXNet is not loaded; call library(mxnet) first.");
  memcpy(function, &address, sizeof address);
}

static void attach(void) {
  if (mx.attached) return;
  find("MXGetLastError", &mx.last_error);
  find("MXNDArrayCreateEx", &mx.create);
  find("MXNDArrayFree", &mx.release);
  find("MXNDArrayGetData", &mx.data);
  find("MXNDArrayGetShapeEx", &mx.shape);
  find("MXNDArraySyncCopyFromCPU", &mx.write);
  find("MXNDArraySyncCopyToCPU", &mx.read);
  glue_checked(mxm_attach_mxnet(NULL), R_NilValue);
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

SEXP glue_nd_check(SEXP x, SEXP role) {
  glue_ndarray_handle(x, CHAR(STRING_ELT(role, 0)));
  return x;
}

static void finalize(SEXP x) {
  blob* array = R_ExternalPtrAddr(x);
  if (array->handle && !array->moved) mx.release(array->handle);
  R_ClearExternalPtr(x);
}

/* `device` is MXNet's type of device, and its number. */
SEXP glue_nd_from_doubles(SEXP values, SEXP dim, SEXP device) {
  attach();
  const int ndim = LENGTH(dim);
  uint32_t* shape = (uint32_t*)R_alloc(ndim, sizeof(uint32_t));
  R_xlen_t size = 1;
  for (int i = 0; i < ndim; ++i) {
    shape[i] = INTEGER(dim)[ndim - 1 - i];
    size *= shape[i];
  }
  if (size != XLENGTH(values) || size == 0) Rf_error("the values do not fill the dimensions");
  SEXP memory = PROTECT(Rf_allocVector(RAWSXP, sizeof(blob)));
  blob* array = (blob*)RAW(memory);
  *array = (blob){NULL, true, false};
  SEXP x = PROTECT(R_MakeExternalPtr(array, R_NilValue, memory));
  R_RegisterCFinalizer(x, finalize);
  Rf_setAttrib(x, R_ClassSymbol, PROTECT(Rf_mkString("MXNDArray")));
  const int type = INTEGER(device)[0];
  check(mx.create(shape, ndim, type, INTEGER(device)[1], 0, MXM_FLOAT64, &array->handle));
  if (type == CPU) {
    /* Nothing is queued on a new array. MXNet's own copy would wait for whatever it is running. */
    void* data = NULL;
    check(mx.data(array->handle, &data));
    memcpy(data, REAL_RO(values), size * sizeof(double));
  } else {
    check(mx.write(array->handle, REAL_RO(values), size));
  }
  UNPROTECT(3);
  return x;
}

SEXP glue_nd_dim(SEXP x) {
  void* handle = glue_ndarray_handle(x, "x");
  int ndim = 0;
  const int* shape = NULL;
  check(mx.shape(handle, &ndim, &shape));
  SEXP dim = Rf_allocVector(INTSXP, ndim > 0 ? ndim : 0);
  for (int i = 0; i < ndim; ++i) INTEGER(dim)[i] = shape[ndim - 1 - i];
  return dim;
}

/* Waits for the values of a float64 vector. Gives MXNet's message if it could not compute them. */
SEXP glue_nd_read(SEXP x) {
  SEXP values = PROTECT(Rf_allocVector(REALSXP, Rf_asInteger(glue_nd_dim(x))));
  const int failed = mx.read(glue_ndarray_handle(x, "x"), REAL(values), XLENGTH(values));
  UNPROTECT(1);
  return failed ? glue_nd_last_error() : values;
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
