/* A native accumulator: its life, its value and its state. */
#include "glue.h"

static SEXP last_error(void) { return Rf_ScalarString(Rf_mkCharCE(mxm_last_error(), CE_UTF8)); }

void glue_check(int status) {
  if (status == MXM_OK) return;
  Rf_errorcall(R_NilValue, "%s", Rf_translateChar(STRING_ELT(PROTECT(last_error()), 0)));
}

mxm_metric* glue_metric(SEXP handle) {
  mxm_metric* metric = TYPEOF(handle) == EXTPTRSXP ? R_ExternalPtrAddr(handle) : NULL;
  if (!metric) {
    Rf_errorcall(R_NilValue,
                 "This state was restored by readRDS(), load() or another process, which loses its "
                 "counts; keep a state with the metric's save() or state_dict() instead.");
  }
  return metric;
}

static void finalize(SEXP handle) {
  mxm_metric* metric = R_ExternalPtrAddr(handle);
  if (metric) mxm_free(metric);
  R_ClearExternalPtr(handle);
}

/* `options` is list(ignore_label, num_classes, sync, axis, compute), with NULL for "not given". */
SEXP glue_create(SEXP catalogue, SEXP fingerprint, SEXP name, SEXP params, SEXP options) {
  if (TYPEOF(catalogue) != EXTPTRSXP || !R_ExternalPtrAddr(catalogue)) Rf_error("not a catalogue");
  SEXP ignore_label = VECTOR_ELT(options, 0), classes = VECTOR_ELT(options, 1);
  SEXP axis = VECTOR_ELT(options, 3);
  mxm_options native = {0};
  native.has_ignore_label = ignore_label != R_NilValue;
  if (native.has_ignore_label) native.ignore_label = Rf_asReal(ignore_label);
  if (classes != R_NilValue) native.num_classes = (int64_t)Rf_asReal(classes);
  native.sync = (int64_t)Rf_asReal(VECTOR_ELT(options, 2));
  native.has_axis = axis != R_NilValue;
  if (native.has_axis) native.axis = Rf_asInteger(axis);
  native.compute = Rf_asInteger(VECTOR_ELT(options, 4));
  native.r_messages = 1;

  SEXP handle = PROTECT(R_MakeExternalPtr(NULL, R_NilValue, R_NilValue));
  R_RegisterCFinalizer(handle, finalize);
  mxm_metric* metric;
  glue_check(mxm_create(R_ExternalPtrAddr(catalogue), CHAR(STRING_ELT(fingerprint, 0)),
                        CHAR(STRING_ELT(name, 0)), REAL_RO(params), XLENGTH(params), &native,
                        &metric));
  R_SetExternalPtrAddr(handle, metric);
  UNPROTECT(1);
  return handle;
}

SEXP glue_wait(SEXP handle) {
  int status = mxm_wait(glue_metric(handle), 0);
  for (; status == MXM_BUSY; status = mxm_wait(glue_metric(handle), 1)) R_CheckUserInterrupt();
  glue_check(status);
  return R_NilValue;
}

/* The message about batches that were left out, or NULL. */
SEXP glue_take_fault(SEXP handle) {
  int status = mxm_take_fault(glue_metric(handle));
  if (status == MXM_BAD_BATCH) return last_error();
  glue_check(status);
  return R_NilValue;
}

/* A matrix is transposed in memory, so that it is indexed as in Python. */
static SEXP as_array(const mxm_output* output) {
  int64_t rows = output->ndim > 0 ? output->shape[0] : 1;
  int64_t columns = output->ndim > 1 ? output->shape[1] : 1;
  SEXP array = output->ndim > 1 ? Rf_allocMatrix(REALSXP, (int)rows, (int)columns)
                                : Rf_allocVector(REALSXP, rows);
  double* cells = REAL(array);
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t column = 0; column < columns; ++column) {
      cells[column * rows + row] = output->data[row * columns + column];
    }
  }
  return array;
}

/* The global window, as a state that Python saved mid-epoch has part of its samples set aside. */
SEXP glue_value(SEXP handle) {
  mxm_result result;
  glue_check(mxm_value(glue_metric(handle), MXM_GLOBAL, &result));
  const char* fields[] = {"outputs", "samples", "nans", ""};
  SEXP value = PROTECT(Rf_mkNamed(VECSXP, fields));
  SEXP outputs = SET_VECTOR_ELT(value, 0, Rf_allocVector(VECSXP, result.output_count));
  SEXP names = PROTECT(Rf_allocVector(STRSXP, result.output_count));
  for (int64_t i = 0; i < result.output_count; ++i) {
    SET_VECTOR_ELT(outputs, i, as_array(&result.outputs[i]));
    SET_STRING_ELT(names, i, Rf_mkCharCE(result.outputs[i].name, CE_UTF8));
  }
  Rf_setAttrib(outputs, R_NamesSymbol, names);
  SET_VECTOR_ELT(value, 1, Rf_ScalarReal(result.samples));
  SET_VECTOR_ELT(value, 2, Rf_ScalarReal(result.nans));
  UNPROTECT(2);
  return value;
}

SEXP glue_read_state(SEXP handle, SEXP window) {
  mxm_result result;
  glue_check(mxm_read_state(glue_metric(handle), Rf_asInteger(window), &result));
  return result.output_count ? as_array(result.outputs) : Rf_allocVector(REALSXP, 0);
}

SEXP glue_add_state(SEXP handle, SEXP window, SEXP state, SEXP classes) {
  glue_check(mxm_add_state(glue_metric(handle), Rf_asInteger(window), REAL_RO(state),
                           XLENGTH(state), (int64_t)Rf_asReal(classes)));
  return R_NilValue;
}

SEXP glue_classes(SEXP handle) { return Rf_ScalarReal((double)mxm_classes(glue_metric(handle))); }

/* One column for each device: its type and its number. */
SEXP glue_devices(SEXP handle) {
  mxm_metric* metric = glue_metric(handle);
  int count = mxm_devices(metric, NULL, 0);
  SEXP devices = Rf_allocMatrix(INTSXP, 2, count);
  mxm_devices(metric, (mxm_device*)INTEGER(devices), count);
  return devices;
}

SEXP glue_set_threads(SEXP threads) {
  mxm_set_threads(Rf_asInteger(threads));
  return R_NilValue;
}
