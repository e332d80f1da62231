/* R's arrays as the core's inputs, without a copy. */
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

static void describe_shape(SEXP x, mxm_input* out) {
  SEXP dim = Rf_getAttrib(x, R_DimSymbol);
  if (dim == R_NilValue) {
    out->ndim = 1;
    out->shape[0] = XLENGTH(x);
    return;
  }
  out->ndim = LENGTH(dim);
  if (out->ndim > MXM_MAX_DIMS) return; /* The core refuses it. */
  /* Column-major data with reversed dimensions is the same memory as row-major data. */
  for (int i = 0; i < out->ndim; ++i) out->shape[i] = INTEGER(dim)[out->ndim - 1 - i];
}

/* Returns 0 for what R code has to convert first. */
static int describe(SEXP x, const char* role, mxm_input* out) {
  *out = (mxm_input){.name = role};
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
  describe_shape(x, out);
  return 1;
}

mxm_input* glue_to_inputs(SEXP x) {
  mxm_input* inputs = (mxm_input*)R_alloc(XLENGTH(x), sizeof(mxm_input));
  for (R_xlen_t i = 0; i < XLENGTH(x); ++i) {
    /* A symbol is never freed. */
    SEXP symbol = Rf_installChar(STRING_ELT(Rf_getAttrib(x, R_NamesSymbol), i));
    const char* role = CHAR(PRINTNAME(symbol));
    if (!describe(VECTOR_ELT(x, i), role, &inputs[i])) Rf_error("`%s` is not an array", role);
  }
  return inputs;
}

/* The hot path. A state that R code need not see carries its handle in the attribute "direct",
 * beside the key of its metric. R keeps one copy of each string, so keys compare by address.
 * MXM_BUSY says that nothing was done, and R code takes over. */
SEXP glue_update(SEXP state, SEXP key, SEXP label, SEXP pred, SEXP weights, SEXP pad) {
  static SEXP direct_symbol;
  if (!direct_symbol) direct_symbol = Rf_install("direct");
  SEXP direct = TYPEOF(state) == ENVSXP ? Rf_getAttrib(state, direct_symbol) : R_NilValue;
  mxm_input inputs[3];
  int count = 0;
  const int is_plain =
      direct != R_NilValue && STRING_ELT(VECTOR_ELT(direct, 0), 0) == STRING_ELT(key, 0) &&
      (TYPEOF(pad) == INTSXP || TYPEOF(pad) == REALSXP) && XLENGTH(pad) == 1 && !Rf_isObject(pad) &&
      /* R code compares the names. */
      Rf_getAttrib(label, R_DimNamesSymbol) == R_NilValue &&
      Rf_getAttrib(pred, R_DimNamesSymbol) == R_NilValue &&
      (label == R_NilValue || describe(label, "label", &inputs[count++])) &&
      describe(pred, "pred", &inputs[count++]) &&
      (weights == R_NilValue || describe(weights, "weights", &inputs[count++]));
  if (!is_plain) return Rf_ScalarInteger(MXM_BUSY);
  mxm_metric* metric = glue_to_metric(VECTOR_ELT(direct, 1));
  return glue_checked(mxm_update(metric, inputs, count, Rf_asReal(pad)), NULL);
}
