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
  /* R code compares the names. */
  if (TYPEOF(pred) != EXTPTRSXP && Rf_getAttrib(label, R_DimNamesSymbol) != R_NilValue) {
    return Rf_ScalarInteger(NEEDS_R);
  }
  return glue_update_handles(VECTOR_ELT(direct, 1), label, pred, weights, pad);
}

/* The fields of mxm_geometry, in order, and whether `sync` asks for a wait. */
enum { FIELDS = sizeof(mxm_geometry) / sizeof(int64_t) };
static const char* field_names[] = {"samples", "scored", "classes", "inner", "steps",
                                    "weight_repeat", "one_hot_width", "form", "update",
                                    "state_size", "wait", ""};

SEXP glue_begin_batch(SEXP handle, SEXP label, SEXP pred, SEXP weights, SEXP pad) {
  batch in;
  if (!describe(label, pred, weights, pad, &in)) Rf_error("an input is not an array");
  mxm_geometry g;
  int status = mxm_begin_batch(glue_metric(handle), in.label, in.pred, in.weight, in.pad, &g);
  if (status != MXM_WAIT) glue_check(status);
  int64_t fields[FIELDS];
  memcpy(fields, &g, sizeof g);
  SEXP geometry = PROTECT(Rf_mkNamed(VECSXP, field_names));
  for (int i = 0; i < FIELDS; ++i) SET_VECTOR_ELT(geometry, i, Rf_ScalarReal((double)fields[i]));
  SET_VECTOR_ELT(geometry, FIELDS, Rf_ScalarLogical(status == MXM_WAIT));
  UNPROTECT(1);
  return geometry;
}

SEXP glue_add_batch(SEXP handle, SEXP device, SEXP state, SEXP one_batch) {
  mxm_device where = {INTEGER(device)[0], INTEGER(device)[1]};
  glue_check(mxm_add_batch(glue_metric(handle), where, REAL_RO(state), XLENGTH(state),
                           Rf_asLogical(one_batch)));
  return R_NilValue;
}

/* `geometry` is a list with the names that glue_begin_batch gives. Those that it lacks are 0. */
SEXP glue_add_fault(SEXP handle, SEXP geometry, SEXP fault, SEXP row, SEXP value) {
  int64_t fields[FIELDS] = {0};
  SEXP names = Rf_getAttrib(geometry, R_NamesSymbol);
  for (int given = 0; given < LENGTH(names); ++given) {
    for (int i = 0; i < FIELDS; ++i) {
      if (strcmp(CHAR(STRING_ELT(names, given)), field_names[i]) != 0) continue;
      fields[i] = (int64_t)Rf_asReal(VECTOR_ELT(geometry, given));
    }
  }
  mxm_geometry g;
  memcpy(&g, fields, sizeof g);
  glue_check(mxm_add_fault(glue_metric(handle), &g, Rf_asInteger(fault), (int64_t)Rf_asReal(row),
                           Rf_asReal(value)));
  return R_NilValue;
}
