/* What the files of the .Call glue share. They are C and allocate through R alone, so an error or
 * an interrupt, which unwinds with longjmp, leaks nothing. */
#ifndef MXMETRICS_GLUE_H_
#define MXMETRICS_GLUE_H_

#define R_NO_REMAP
#include <R.h>
#include <Rinternals.h>

#include "mxmetrics.h"

/* glue_inputs.c */
/* Describes an MXNDArray or a plain array. Returns 0 for what R code has to convert first. */
int glue_input(SEXP x, const char* role, mxm_input* out);

/* glue_ndarray.c */
/* Writes the address of a function of libmxnet to `function`. */
void glue_find_mxnet(const char* name, void* function);
/* Raises MXNet's message unless `status` is 0. */
void glue_check_mxnet(int status);
int glue_is_ndarray(SEXP x);
void* glue_ndarray_handle(SEXP x, const char* role);
SEXP glue_nd_info(SEXP x);
SEXP glue_nd_empty(SEXP dim, SEXP dtype, SEXP device);
SEXP glue_nd_from_doubles(SEXP values, SEXP dim, SEXP cpu);
SEXP glue_nd_wait(SEXP x);
SEXP glue_nd_read(SEXP x);
SEXP glue_nd_recover(void);
SEXP glue_nd_check(SEXP x, SEXP role);
SEXP glue_nd_release(SEXP arrays, SEXP except);
SEXP glue_nd_last_error(void);

/* glue_rtc.c */
SEXP glue_rtc_build(SEXP source, SEXP options, SEXP types, SEXP counts, SEXP gpu);
SEXP glue_rtc_launch(SEXP kernel, SEXP grid, SEXP arrays, SEXP integers, SEXP reals);

/* glue_update.c */
SEXP glue_update(SEXP state, SEXP key, SEXP label, SEXP pred, SEXP weights, SEXP pad);
SEXP glue_update_handles(SEXP handles, SEXP label, SEXP pred, SEXP weights, SEXP pad);
SEXP glue_begin_batch(SEXP handle, SEXP label, SEXP pred, SEXP weights, SEXP pad);
SEXP glue_add_batch(SEXP handle, SEXP device, SEXP state, SEXP one_batch);
SEXP glue_add_fault(SEXP handle, SEXP geometry, SEXP fault, SEXP row, SEXP value);

/* glue_metric.c */
/* Raises the native library's message unless `status` is MXM_OK. */
void glue_check(int status);
mxm_metric* glue_metric(SEXP handle);
SEXP glue_create(SEXP catalogue, SEXP fingerprint, SEXP name, SEXP params, SEXP options);
SEXP glue_wait(SEXP handle);
SEXP glue_take_fault(SEXP handle);
SEXP glue_value(SEXP handle);
SEXP glue_read_state(SEXP handle, SEXP window);
SEXP glue_add_state(SEXP handle, SEXP window, SEXP state, SEXP classes);
SEXP glue_classes(SEXP handle);
SEXP glue_devices(SEXP handle);
SEXP glue_set_threads(SEXP threads);

#endif /* MXMETRICS_GLUE_H_ */
