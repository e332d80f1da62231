/* The core's objects as external pointers, and its statuses as conditions. */
#include "glue.h"

void* glue_to_address(SEXP x) { return TYPEOF(x) == EXTPTRSXP ? R_ExternalPtrAddr(x) : NULL; }

SEXP glue_from_address(void* address) { return R_MakeExternalPtr(address, R_NilValue, R_NilValue); }

mxm_metric* glue_to_metric(SEXP x) {
  mxm_metric* metric = glue_to_address(x);
  if (!metric) {
    Rf_errorcall(R_NilValue,
                 "This state was restored by readRDS(), load() or another process, which loses its "
                 "counts; keep a state with the metric's save() or state_dict() instead.");
  }
  return metric;
}

mxm_metric** glue_to_metrics(SEXP x) {
  mxm_metric** metrics = (mxm_metric**)R_alloc(XLENGTH(x), sizeof(mxm_metric*));
  for (R_xlen_t i = 0; i < XLENGTH(x); ++i) metrics[i] = glue_to_metric(VECTOR_ELT(x, i));
  return metrics;
}

static void finalize(SEXP x) {
  mxm_free(R_ExternalPtrAddr(x));
  R_ClearExternalPtr(x);
}

SEXP glue_from_metric(mxm_metric* metric) {
  SEXP x = PROTECT(glue_from_address(metric));
  R_RegisterCFinalizer(x, finalize);
  UNPROTECT(1);
  return x;
}

SEXP glue_kernels_at(SEXP entry) {
  return glue_from_address(((void* (*)(void))R_ExternalPtrAddrFn(entry))());
}

SEXP glue_checked(int status, SEXP value) {
  if (status > MXM_WAIT) {
    PROTECT(value ? value : R_NilValue);
    SEXP message = PROTECT(Rf_ScalarString(Rf_mkCharCE(mxm_last_error(), CE_UTF8)));
    SEXP number = PROTECT(Rf_ScalarInteger(status));
    SEXP call = PROTECT(Rf_lang3(Rf_install("signal_status"), number, message));
    Rf_eval(call, R_FindNamespace(PROTECT(Rf_mkString("mxmetrics"))));
    UNPROTECT(5);
  }
  return value ? value : Rf_ScalarInteger(status & ~MXM_WARNS);
}
