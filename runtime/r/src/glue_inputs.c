/* R values as the native library's inputs, without a copy. */
#include "glue.h"

/* The kernels know NaN but not R's integer NA, so only a vector that holds one is copied. */
static void describe_integers(const int* values, R_xlen_t size, mxm_input* out) {
  int missing = 0;
  for (R_xlen_t i = 0; i < size; ++i) missing |= values[i] == NA_INTEGER;
  out->data = values;
  out->dtype = MXM_INT32;
  if (!missing) return;
  double* copy = (double*)R_alloc(size, sizeof(double));
  for (R_xlen_t i = 0; i < size; ++i) copy[i] = values[i] == NA_INTEGER ? R_NaN : values[i];
  out->data = copy;
  out->dtype = MXM_FLOAT64;
}

static void describe_shape(SEXP x, const char* role, mxm_input* out) {
  SEXP dim = Rf_getAttrib(x, R_DimSymbol);
  if (dim == R_NilValue) {
    out->ndim = 1;
    out->shape[0] = XLENGTH(x);
    return;
  }
  out->ndim = LENGTH(dim);
  if (out->ndim > MXM_MAX_DIMS) {
    Rf_errorcall(R_NilValue, "`%s` has %d dimensions, and the limit is %d; merge some of them.",
                 role, out->ndim, MXM_MAX_DIMS);
  }
  /* Column-major data with reversed dimensions is the same memory as row-major data. */
  for (int i = 0; i < out->ndim; ++i) out->shape[i] = INTEGER(dim)[out->ndim - 1 - i];
}

int glue_input(SEXP x, const char* role, mxm_input* out) {
  *out = (mxm_input){0};
  if (glue_is_ndarray(x)) {
    out->ndarray = glue_ndarray_handle(x, role);
    return 1;
  }
  /* A class, such as factor or integer64, gives the bits another meaning. */
  if (Rf_isObject(x)) return 0;
  switch (TYPEOF(x)) {
    case REALSXP:
      out->data = REAL_RO(x);
      out->dtype = MXM_FLOAT64;
      break;
    case INTSXP:
      describe_integers(INTEGER_RO(x), XLENGTH(x), out);
      break;
    case LGLSXP:
      describe_integers(LOGICAL_RO(x), XLENGTH(x), out);
      break;
    default:
      return 0;
  }
  describe_shape(x, role, out);
  return 1;
}
