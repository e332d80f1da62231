/* The C interface that the Python and R packages share.
 *
 * Every function may be called from any thread and throws nothing. One that returns int returns
 * an mxm_status, and mxm_last_error() then holds the message for the calling thread. Shapes are in
 * C order: R reverses its own before it calls.
 *
 * A metric's state is a vector of doubles: the number of samples scored, the number of them with
 * a NaN prediction, then each slot of the spec in order. A slot with axes is row-major, `moments`
 * takes six cells, and an empty `max` or `min` is -Inf or Inf. */
#ifndef MXMETRICS_H_
#define MXMETRICS_H_

#include <stdint.h>

#define MXM_API __attribute__((visibility("default")))
#define MXM_ABI_VERSION 1
#define MXM_MAX_DIMS 8

#ifdef __cplusplus
extern "C" {
#endif

typedef enum {
  MXM_OK = 0,
  MXM_REFUSED = 1,   /* Wrong shapes, types or arguments. Nothing changed. */
  MXM_BAD_BATCH = 2, /* Earlier batches held bad data and were left out. */
  MXM_BUSY = 3,      /* Waited 50 ms and did nothing. Check for an interrupt, then call again. */
  MXM_WAIT = 4,      /* The update is queued and `sync` asks for a wait now. */
  MXM_CONVERT = 5,   /* An NDArray is sparse or on a GPU. Nothing changed. */
  MXM_FAILED = 6     /* MXNet or the system failed. */
} mxm_status;

/* MXNet's type flags. */
typedef enum {
  MXM_FLOAT32 = 0, MXM_FLOAT64 = 1, MXM_FLOAT16 = 2, MXM_UINT8 = 3, MXM_INT32 = 4, MXM_INT8 = 5,
  MXM_INT64 = 6, MXM_BOOL = 7, MXM_INT16 = 8, MXM_BFLOAT16 = 12
} mxm_dtype;

/* An MXNet NDArrayHandle or, if that is null, contiguous host memory. Host memory is not used
 * once the call has returned. */
typedef struct {
  void* ndarray;
  const void* data;
  int32_t dtype;
  int32_t ndim;
  int64_t shape[MXM_MAX_DIMS];
} mxm_input;

enum { MXM_ON_PRED = -1, MXM_ON_LABEL = -2 };

typedef struct {
  double ignore_label; /* NaN ignores the labels that are NaN. */
  int64_t num_classes; /* 0: take it from the predictions. */
  int64_t sync;        /* Wait after this many updates; 0 never does. */
  int32_t has_ignore_label;
  int32_t axis;
  int32_t has_axis;
  int32_t compute;     /* MXM_ON_PRED, MXM_ON_LABEL or the number of a CPU context. */
  int32_t r_messages;  /* Messages reverse shapes and count rows from 1. */
} mxm_options;

/* Each package's library exports `const mxm_catalogue* mxm_catalogue_<package>(void)`. */
typedef struct mxm_catalogue mxm_catalogue;
typedef struct mxm_metric mxm_metric;

MXM_API int mxm_abi_version(void);
MXM_API const char* mxm_last_error(void);

/* Finds MXNet's C API in a dlopen handle, or among the global symbols if `library` is null.
 * Needed once before the first NDArray is passed. */
MXM_API int mxm_attach_mxnet(void* library);

/* Threads for a large batch. 0, the default, takes as many as MXNet's operators do. */
MXM_API void mxm_set_threads(int threads);
/* "avx2" or "portable". The environment variable MXMETRICS_ISA=portable forces the latter. */
MXM_API const char* mxm_instruction_set(void);

/* `fingerprint` is that of the catalogue the bindings were generated from. `params` holds one
 * value for each parameter of the spec, in order: a flag as 0 or 1, a choice as its position, an
 * array as its length. The values of the arrays follow, row-major, in the same order. */
MXM_API int mxm_create(const mxm_catalogue* catalogue, const char* fingerprint, const char* name,
                       const double* params, int64_t param_count, const mxm_options* options,
                       mxm_metric** out);
/* Returns at once. Updates still queued finish harmlessly. */
MXM_API void mxm_free(mxm_metric* metric);

/* Scores one batch for all `metrics` with one engine push, sharing their common work. `label` is
 * null for metrics without one, `weight` may be, and the last `pad` rows are left out. If `pred`
 * is host memory, the batch is scored before this returns. MXM_BUSY is the bound on run-ahead. */
MXM_API int mxm_update(mxm_metric* const* metrics, int32_t count, const mxm_input* label,
                       const mxm_input* pred, const mxm_input* weight, int64_t pad);
/* The same for two NDArrayHandles, with less to marshal. */
MXM_API int mxm_update_ndarrays(mxm_metric* const* metrics, int32_t count, void* label, void* pred);

/* MXM_OK once the updates queued so far have been scored. After MXM_BUSY, call it with `again` set
 * to go on waiting for the same ones. The functions below see only updates that have been scored.
 */
MXM_API int mxm_wait(mxm_metric* metric, int again);
/* MXM_BAD_BATCH, once, if batches were left out since the last call. */
MXM_API int mxm_take_fault(mxm_metric* metric);

/* LOCAL: since the last reset of either kind. EARLIER: what local resets set aside. GLOBAL: both.
 */
typedef enum { MXM_LOCAL = 0, MXM_EARLIER = 1, MXM_GLOBAL = 2 } mxm_window;

/* Forgets everything, queued updates and faults too. Needs no wait. */
MXM_API int mxm_reset(mxm_metric* metric);
MXM_API int mxm_reset_local(mxm_metric* metric);

/* One array of a result, row-major. `name` is "" for a metric's only output. */
typedef struct {
  const char* name;
  const double* data;
  int64_t ndim; /* 0, 1 or 2 */
  int64_t shape[2];
} mxm_output;

/* It stays valid until the calling thread's next mxm_value or mxm_read_state. */
typedef struct {
  const mxm_output* outputs;
  int64_t output_count;
  double samples;
  double nans; /* Above 0, every output is NaN and the caller should warn. */
} mxm_result;

MXM_API int mxm_value(mxm_metric* metric, int window, mxm_result* out);
/* The state as one output. It is empty while its size awaits the number of classes. */
MXM_API int mxm_read_state(mxm_metric* metric, int window, mxm_result* out);
/* Merges a state into MXM_LOCAL or MXM_EARLIER. `classes` is what mxm_classes gave for it. */
MXM_API int mxm_add_state(mxm_metric* metric, int window, const double* state, int64_t size,
                          int64_t classes);
/* The number of classes that the state is laid out for; 0 if unknown or of no account. */
MXM_API int64_t mxm_classes(mxm_metric* metric);

/* MXNet's device types. */
enum { MXM_CPU = 1, MXM_GPU = 2 };

typedef struct {
  int32_t type;
  int32_t id;
} mxm_device;

/* Writes up to `capacity` of the devices that have an accumulator, and returns their number. */
MXM_API int32_t mxm_devices(mxm_metric* metric, mxm_device* out, int32_t capacity);

/* ---- For back ends that score a batch elsewhere: NDArray operators, or a GPU. ---- */

typedef enum {
  MXM_PRED_VALUES = 0,       /* one value for each sample */
  MXM_PRED_ROWS = 1,         /* one value for each sample and class */
  MXM_PRED_INDICES = 2,      /* one class index for each sample */
  MXM_PRED_SECOND_COLUMN = 3 /* two values for each sample, of which the second counts */
} mxm_pred_form;

/* How a batch lines up. Rows are [samples / inner, classes, inner]. Where the spec has a step
 * axis, each step counts as a sample here and `steps` consecutive ones make a sequence. */
typedef struct {
  int64_t samples;
  int64_t scored;        /* The first `scored` samples; the rest is padding. */
  int64_t classes;       /* 0 without a class axis, or for indices without num_classes. */
  int64_t inner;
  int64_t steps;
  int64_t weight_repeat; /* Consecutive samples that share a weight; 0 without weights. */
  /* Above 0: refuse the batch if each run of that many labels is one-hot and, for MXM_PRED_VALUES,
   * each pair of predictions adds up to 1, within 0.01. */
  int64_t one_hot_width;
  int64_t form;          /* mxm_pred_form */
  int64_t update;        /* This update's number since the last reset, from 1. */
  int64_t state_size;
} mxm_geometry;

/* Checks a batch's shapes as mxm_update would, NDArrays of any device and storage included, and
 * counts it as an update. Host inputs need no data. MXM_WAIT is success. */
MXM_API int mxm_begin_batch(mxm_metric* metric, const mxm_input* label, const mxm_input* pred,
                            const mxm_input* weight, int64_t pad, mxm_geometry* out);
/* Merges a state into a device's accumulator. If `one_batch`, its per_batch slots are filled in. */
MXM_API int mxm_add_batch(mxm_metric* metric, mxm_device device, const double* state, int64_t size,
                          int one_batch);

typedef enum {
  MXM_FAULT_NONE = 0, MXM_FAULT_LABEL = 1, MXM_FAULT_PRED = 2, MXM_FAULT_WEIGHT = 3,
  MXM_FAULT_ONE_HOT = 4, MXM_FAULT_UPSTREAM = 5, MXM_FAULT_OVERWRITTEN = 6
} mxm_fault;

/* Records that `batch` was left out because sample `row`, from 0, holds `value`. */
MXM_API int mxm_add_fault(mxm_metric* metric, const mxm_geometry* batch, int fault, int64_t row,
                          double value);

#ifdef __cplusplus
}
#endif
#endif /* MXMETRICS_H_ */
