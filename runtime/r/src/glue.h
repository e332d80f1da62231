/* What the files of the .Call glue share. They are C and allocate through R alone, so an error or
 * an interrupt, which unwinds with longjmp, leaks nothing. */
#ifndef MXMETRICS_GLUE_H_
#define MXMETRICS_GLUE_H_

#define R_NO_REMAP
#include <R.h>
#include <Rinternals.h>

#include "mxmetrics.h"

/* The generated glue_calls.c has a routine for each function of mxmetrics.h whose arguments and
 * result have a glue_to_ or glue_from_ function here. What these return lasts until .Call does. */

/* glue_values.c */
const mxm_value* glue_to_value(SEXP x);
const char* glue_to_text(SEXP x);
double glue_to_number(SEXP x);
int64_t glue_to_integer(SEXP x);
/* It frees `value`, even if R runs out of memory. */
SEXP glue_from_value(const mxm_value* value);

/* glue_handles.c */
void* glue_to_address(SEXP x);
mxm_metric* glue_to_metric(SEXP x);
mxm_metric** glue_to_metrics(SEXP x);
SEXP glue_from_address(void* address);
SEXP glue_from_metric(mxm_metric* metric);
/* What a library's mxm_kernels_<package>() returns, from the address of that function. */
SEXP glue_kernels_at(SEXP entry);
/* Gives the warnings and raises the error that `status` stands for. Else it returns `value` or, if
 * that is null, the status. */
SEXP glue_checked(int status, SEXP value);

/* glue_inputs.c */
/* From a list of MXNDArrays and plain arrays, by name. */
mxm_input* glue_to_inputs(SEXP x);
SEXP glue_update(SEXP state, SEXP key, SEXP label, SEXP pred, SEXP weights, SEXP pad);

/* glue_ndarray.c */
int glue_is_ndarray(SEXP x);
void* glue_ndarray_handle(SEXP x, const char* role);
SEXP glue_nd_check(SEXP x, SEXP role);
SEXP glue_nd_dim(SEXP x);
SEXP glue_nd_from_doubles(SEXP values, SEXP dim, SEXP device);
SEXP glue_nd_read(SEXP x);
SEXP glue_nd_release(SEXP arrays);
SEXP glue_nd_last_error(void);

#endif /* MXMETRICS_GLUE_H_ */
