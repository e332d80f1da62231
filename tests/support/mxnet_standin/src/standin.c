/* NDArrays of libmxnet, which .onLoad opens globally before anything here is called. */
#define _GNU_SOURCE
#include <R.h>
#include <Rinternals.h>
#include <dlfcn.h>
#include <stdbool.h>

/* Every function used here returns int, and takes only pointers, ints and size_t. */
#define MX(name, ...) ((int (*)(__VA_ARGS__))dlsym(RTLD_DEFAULT, #name))

typedef struct {
  void* handle;
  bool writable;
  bool moved;
} blob;

static void check(int status) {
  if (status) error("%s", ((const char* (*)(void))dlsym(RTLD_DEFAULT, "MXGetLastError"))());
}

static void finalize(SEXP x) {
  blob* array = R_ExternalPtrAddr(x);
  if (!array->moved) MX(MXNDArrayFree, void*)(array->handle);
  R_Free(array);
}

static SEXP wrap(void* handle) {
  blob* array = R_Calloc(1, blob);
  *array = (blob){handle, true, false};
  SEXP x = PROTECT(R_MakeExternalPtr(array, R_NilValue, R_NilValue));
  R_RegisterCFinalizer(x, finalize);
  setAttrib(x, R_ClassSymbol, PROTECT(mkString("MXNDArray")));
  UNPROTECT(2);
  return x;
}

static blob* unwrap(SEXP x) {
  blob* array = TYPEOF(x) == EXTPTRSXP ? R_ExternalPtrAddr(x) : NULL;
  if (!array || array->moved) error("not a live MXNDArray");
  return array;
}

static const char** strings(SEXP x) {
  const char** texts = (const char**)R_alloc(LENGTH(x), sizeof *texts);
  for (int i = 0; i < LENGTH(x); ++i) texts[i] = CHAR(STRING_ELT(x, i));
  return texts;
}

SEXP standin_operators(void) {
  unsigned count;
  const char** names;
  check(MX(MXListAllOpNames, void*, void*)(&count, &names));
  SEXP result = PROTECT(allocVector(STRSXP, count));
  for (unsigned i = 0; i < count; ++i) SET_STRING_ELT(result, i, mkChar(names[i]));
  UNPROTECT(1);
  return result;
}

SEXP standin_call(SEXP name, SEXP arrays, SEXP keys, SEXP values, SEXP out) {
  void* op;
  check(MX(NNGetOpHandle, const char*, void*)(CHAR(STRING_ELT(name, 0)), &op));
  void** inputs = (void**)R_alloc(LENGTH(arrays), sizeof *inputs);
  for (int i = 0; i < LENGTH(arrays); ++i) inputs[i] = unwrap(VECTOR_ELT(arrays, i))->handle;
  int count = out != R_NilValue;
  void** outputs = count ? &unwrap(out)->handle : NULL;
  MX(MXImperativeInvoke, void*, int, void*, void*, void*, int, void*, void*)
  (op, LENGTH(arrays), inputs, &count, &outputs, LENGTH(keys), strings(keys), strings(values));
  /* The real package crashes here when the shapes do not fit. */
  if (count && !outputs) error("MXNet's R package would have crashed");
  SEXP results = PROTECT(allocVector(VECSXP, count));
  for (int i = 0; i < count; ++i) SET_VECTOR_ELT(results, i, wrap(outputs[i]));
  if (out != R_NilValue) unwrap(out)->moved = true;
  UNPROTECT(1);
  return results;
}

SEXP standin_new(SEXP shape, SEXP type, SEXP id, SEXP values) {
  void* handle;
  check(MX(MXNDArrayCreate, void*, int, int, int, int, void*)(
      INTEGER(shape), LENGTH(shape), asInteger(type), asInteger(id), 0, &handle));
  SEXP x = PROTECT(wrap(handle));
  if (values != R_NilValue) {
    float* cells = (float*)R_alloc(XLENGTH(values), sizeof(float));
    for (R_xlen_t i = 0; i < XLENGTH(values); ++i) cells[i] = (float)REAL(values)[i];
    check(MX(MXNDArraySyncCopyFromCPU, void*, void*, size_t)(handle, cells, XLENGTH(values)));
  }
  UNPROTECT(1);
  return x;
}

/* Reads the bytes as float32, whatever they are, but into a buffer that holds any type. */
SEXP standin_read(SEXP x, SEXP size) {
  R_xlen_t count = (R_xlen_t)asReal(size);
  float* cells = (float*)S_alloc(count, sizeof(double));
  check(MX(MXNDArraySyncCopyToCPU, void*, void*, size_t)(unwrap(x)->handle, cells, count));
  SEXP values = allocVector(REALSXP, count);
  for (R_xlen_t i = 0; i < count; ++i) REAL(values)[i] = cells[i];
  return values;
}

SEXP standin_dim(SEXP x) {
  int ndim;
  const int* shape;
  check(MX(MXNDArrayGetShapeEx, void*, void*, void*)(unwrap(x)->handle, &ndim, &shape));
  SEXP result = allocVector(INTSXP, ndim);
  for (int i = 0; i < ndim; ++i) INTEGER(result)[i] = shape[i];
  return result;
}

SEXP standin_ctx(SEXP x) {
  int type, id;
  check(MX(MXNDArrayGetContext, void*, void*, void*)(unwrap(x)->handle, &type, &id));
  SEXP result = allocVector(INTSXP, 2);
  INTEGER(result)[0] = type;
  INTEGER(result)[1] = id;
  return result;
}
