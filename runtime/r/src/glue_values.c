/* R's values as the core's mxm_value, and back. A matrix is indexed as in Python, so its memory is
 * transposed. An array of more dimensions keeps its memory and reverses them, as MXNet does. */
#include <string.h>

#include "glue.h"

/* Anything deeper is nothing that the core would take. */
enum { MOST_DEPTH = 64 };

static void transpose(const double* from, int64_t rows, int64_t columns, double* to) {
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t column = 0; column < columns; ++column) {
      to[column * rows + row] = from[row * columns + column];
    }
  }
}

static mxm_value text(int kind, const char* bytes) {
  return (mxm_value){.kind = kind, .data = bytes, .size = (int64_t)strlen(bytes)};
}

static mxm_value numbers(SEXP x) {
  SEXP dim = Rf_getAttrib(x, R_DimSymbol);
  mxm_value value = {.kind = MXM_ARRAY, .ndim = 1, .size = XLENGTH(x), .shape = {XLENGTH(x)}};
  if (value.size == 1 && dim == R_NilValue) {
    return (mxm_value){.kind = MXM_NUMBER, .number = Rf_asReal(x)};
  }
  if (Rf_length(dim) > MXM_MAX_DIMS) return text(MXM_OTHER, "array");
  if (TYPEOF(x) == REALSXP) {
    value.data = REAL_RO(x);
  } else {
    double* cells = (double*)R_alloc(value.size, sizeof(double));
    const int* whole = INTEGER_RO(x);
    for (int64_t i = 0; i < value.size; ++i) cells[i] = whole[i] == NA_INTEGER ? R_NaN : whole[i];
    value.data = cells;
  }
  if (Rf_length(dim) == 2) {
    double* cells = (double*)R_alloc(value.size, sizeof(double));
    value.ndim = 2;
    value.shape[0] = INTEGER(dim)[0];
    value.shape[1] = INTEGER(dim)[1];
    transpose(value.data, value.shape[1], value.shape[0], cells);
    value.data = cells;
  } else if (dim != R_NilValue) {
    value.ndim = LENGTH(dim);
    for (int i = 0; i < value.ndim; ++i) value.shape[i] = INTEGER(dim)[value.ndim - 1 - i];
  }
  return value;
}

static mxm_value encode(SEXP x, int depth);

static mxm_value items(SEXP x, int depth) {
  SEXP names = Rf_getAttrib(x, R_NamesSymbol);
  mxm_value* all = (mxm_value*)R_alloc(XLENGTH(x), sizeof(mxm_value));
  for (R_xlen_t i = 0; i < XLENGTH(x); ++i) {
    all[i] = encode(VECTOR_ELT(x, i), depth + 1);
    if (names != R_NilValue) all[i].key = Rf_translateCharUTF8(STRING_ELT(names, i));
  }
  const int kind = names == R_NilValue ? MXM_LIST : MXM_MAP;
  return (mxm_value){.kind = kind, .data = all, .size = XLENGTH(x)};
}

static mxm_value encode(SEXP x, int depth) {
  /* A class, such as factor, gives the bits another meaning. */
  if (Rf_isObject(x)) return text(MXM_OTHER, glue_to_text(Rf_getAttrib(x, R_ClassSymbol)));
  switch (TYPEOF(x)) {
    case NILSXP:
      return (mxm_value){.kind = MXM_NONE};
    case LGLSXP:
      if (XLENGTH(x) != 1) break;
      return (mxm_value){.kind = Rf_asLogical(x) == NA_LOGICAL ? MXM_NUMBER : MXM_FLAG,
                         .number = Rf_asReal(x)};
    case INTSXP:
    case REALSXP:
      return numbers(x);
    case STRSXP:
      if (XLENGTH(x) != 1 || STRING_ELT(x, 0) == NA_STRING) break;
      return text(MXM_TEXT, glue_to_text(x));
    case RAWSXP: /* Text that is not to be recoded, such as a path. */
      return (mxm_value){.kind = MXM_TEXT, .data = RAW(x), .size = XLENGTH(x)};
    case VECSXP:
      if (depth < MOST_DEPTH) return items(x, depth);
      break;
    default:
      return text(MXM_OTHER, Rf_type2char(TYPEOF(x)));
  }
  enum { ROOM = 64 };
  char* words = R_alloc(ROOM, 1);
  (void)snprintf(words, ROOM, "%s of length %lld", Rf_type2char(TYPEOF(x)), (long long)XLENGTH(x));
  return text(MXM_OTHER, words);
}

const mxm_value* glue_to_value(SEXP x) {
  mxm_value* value = (mxm_value*)R_alloc(1, sizeof(mxm_value));
  *value = encode(x, 0);
  return value;
}

const char* glue_to_text(SEXP x) { return Rf_translateCharUTF8(Rf_asChar(x)); }
double glue_to_number(SEXP x) { return Rf_asReal(x); }
int64_t glue_to_integer(SEXP x) { return (int64_t)Rf_asReal(x); }

static SEXP array_from(const mxm_value* value) {
  SEXP x = PROTECT(Rf_allocVector(REALSXP, value->size));
  if (value->ndim == 2) {
    transpose(value->data, value->shape[0], value->shape[1], REAL(x));
  } else if (value->size) {
    memcpy(REAL(x), value->data, value->size * sizeof(double));
  }
  if (value->ndim > 1) {
    SEXP dim = PROTECT(Rf_allocVector(INTSXP, value->ndim));
    for (int i = 0; i < value->ndim; ++i) {
      INTEGER(dim)[i] = (int)value->shape[value->ndim == 2 ? i : value->ndim - 1 - i];
    }
    Rf_setAttrib(x, R_DimSymbol, dim);
    UNPROTECT(1);
  }
  UNPROTECT(1);
  return x;
}

static SEXP decode(const mxm_value* value);

static SEXP list_from(const mxm_value* value) {
  const mxm_value* all = value->data;
  SEXP x = PROTECT(Rf_allocVector(VECSXP, value->size));
  for (int64_t i = 0; i < value->size; ++i) SET_VECTOR_ELT(x, i, decode(&all[i]));
  if (value->kind == MXM_MAP) {
    SEXP names = PROTECT(Rf_allocVector(STRSXP, value->size));
    for (int64_t i = 0; i < value->size; ++i) {
      SET_STRING_ELT(names, i, Rf_mkCharCE(all[i].key, CE_UTF8));
    }
    Rf_setAttrib(x, R_NamesSymbol, names);
    UNPROTECT(1);
  }
  UNPROTECT(1);
  return x;
}

static SEXP decode(const mxm_value* value) {
  switch (value ? value->kind : MXM_NONE) {
    case MXM_FLAG:
      return Rf_ScalarLogical(value->number != 0);
    case MXM_INTEGER:
    case MXM_NUMBER:
      return Rf_ScalarReal(value->number);
    case MXM_TEXT:
      return Rf_ScalarString(Rf_mkCharLenCE(value->data, (int)value->size, CE_UTF8));
    case MXM_ARRAY:
      return array_from(value);
    case MXM_LIST:
    case MXM_MAP:
      return list_from(value);
    default:
      return R_NilValue;
  }
}

static SEXP decode_given(void* value) { return decode(value); }
static void free_given(void* value) { mxm_free_value(value); }

SEXP glue_from_value(const mxm_value* value) {
  return R_ExecWithCleanup(decode_given, (void*)value, free_given, (void*)value);
}
