/* Updates: the fused call, and the calls of back ends that score a batch elsewhere. */
#include <math.h>
#include <string.h>

#include "glue.h"

/* Beside MXM_OK, MXM_WAIT and MXM_CONVERT: nothing was done, and R code takes over. */
enum { NEEDS_R = -1 };

typedef struct {
  mxm_input inputs[3];
  const mxm_input *label, *pred, *weight;
  int64_t pad;
} batch;

static int64_t rows_of_padding(SEXP pad) {
  int number = (TYPEOF(pad) == INTSXP || TYPEOF(pad) == REALSXP) && XLENGTH(pad) == 1;
  double rows = number ? Rf_asReal(pad) : -1;
  if (!(rows >= 0 && rows < 0x1p53 && rows == floor(rows))) {
    Rf_errorcall(R_NilValue, "`pad` must be a whole number of rows, 0 or more.");
  }
  return (int64_t)rows;
}

static int describe(SEXP label, SEXP pred, SEXP weights, SEXP pad, batch* out) {
  out->label = label == R_NilValue ? NULL : &out->inputs[0];
  out->pred = &out->inputs[1];
  out->weight = weights == R_NilValue ? NULL : &out->inputs[2];
  out->pad = rows_of_padding(pad);
  return (!out->label || glue_input(label, "label", &out->inputs[0])) &&
         glue_input(pred, "pred", &out->inputs[1]) &&
         (!out->weight || glue_input(weights, "weights", &out->inputs[2]));
}

SEXP glue_update_handles(SEXP handles, SEXP label, SEXP pred, SEXP weights, SEXP pad) {
  batch in;
  if (!describe(label, pred, weights, pad, &in)) return Rf_ScalarInteger(NEEDS_R);
  enum { ON_STACK = 16 };
  mxm_metric* few[ON_STACK];
  int count = LENGTH(handles);
  mxm_metric** metrics = count <= ON_STACK ? few : (mxm_metric**)R_alloc(count, sizeof *few);
  for (int i = 0; i < count; ++i) metrics[i] = glue_metric(VECTOR_ELT(handles, i));
  int status;
  while ((status = mxm_update(metrics, count, in.label, in.pred, in.weight, in.pad)) == MXM_BUSY) {
    R_CheckUserInterrupt();
  }
  if (status != MXM_WAIT && status != MXM_CONVERT) glue_check(status);
  return Rf_ScalarInteger(status);
}

/* The hot path. A state that R code need not see carries its handles in the attribute "direct",
 * beside the key of its metric. R keeps one copy of each string, so keys compare by address. */
SEXP glue_update(SEXP state, SEXP key, SEXP label, SEXP pred, SEXP weights, SEXP pad) {
  static SEXP direct_symbol;
  if (!direct_symbol) direct_symbol = Rf_install("direct");
  SEXP direct = TYPEOF(state) == ENVSXP ? Rf_getAttrib(state, direct_symbol) : R_NilValue;
  if (direct == R_NilValue || STRING_ELT(VECTOR_ELT(direct, 0), 0) != STRING_ELT(key, 0)) {
    return Rf_ScalarInteger(NEEDS_R);
  }
  return glue_update_handles(VECTOR_ELT(direct, 1), label, pred, weights, pad);
}

SEXP glue_begin_batch(SEXP handle, SEXP label, SEXP pred, SEXP weights, SEXP pad) {
  batch in;
  if (!describe(label, pred, weights, pad, &in)) Rf_error("an input is not an array");
  mxm_geometry g;
  int status = mxm_begin_batch(glue_metric(handle), in.label, in.pred, in.weight, in.pad, &g);
  if (status != MXM_WAIT) glue_check(status);
  const char* names[] = {"samples", "scored", "classes", "inner", "steps", "weight_repeat",
                         "one_hot_width", "form", "state_size", "wait", "native", ""};
  const int64_t fields[] = {g.samples, g.scored, g.classes, g.inner, g.steps, g.weight_repeat,
                            g.one_hot_width, g.form, g.state_size};
  const int count = sizeof fields / sizeof *fields;
  SEXP geometry = PROTECT(Rf_mkNamed(VECSXP, names));
  for (int i = 0; i < count; ++i) SET_VECTOR_ELT(geometry, i, Rf_ScalarReal((double)fields[i]));
  SET_VECTOR_ELT(geometry, count, Rf_ScalarLogical(status == MXM_WAIT));
  memcpy(RAW(SET_VECTOR_ELT(geometry, count + 1, Rf_allocVector(RAWSXP, sizeof g))), &g, sizeof g);
  UNPROTECT(1);
  return geometry;
}

SEXP glue_add_batch(SEXP handle, SEXP device, SEXP state) {
  mxm_device where = {INTEGER(device)[0], INTEGER(device)[1]};
  glue_check(mxm_add_batch(glue_metric(handle), where, REAL_RO(state), XLENGTH(state), 1));
  return R_NilValue;
}

/* `geometry` is the element "native" of what glue_begin_batch returned. */
SEXP glue_add_fault(SEXP handle, SEXP geometry, SEXP fault, SEXP row, SEXP value) {
  mxm_geometry g;
  if (XLENGTH(geometry) != sizeof g) Rf_error("not a batch's geometry");
  memcpy(&g, RAW(geometry), sizeof g);
  glue_check(mxm_add_fault(glue_metric(handle), &g, Rf_asInteger(fault), (int64_t)Rf_asReal(row),
                           Rf_asReal(value)));
  return R_NilValue;
}
