/* The C interface of the core. The ctypes and .Call bindings are generated from this file, so it
 * keeps to what metricgen/abi.py reads: enums, structs and MXM_API functions of plain types.
 *
 * Every function may be called from any thread and throws nothing. One that returns int returns an
 * mxm_status. Shapes are in C order: R reverses its own before it calls. A value that `out` is given is
 * the caller's, until mxm_free_value.
 *
 * The core decides; a language converts arrays and values, and raises errors and warnings. */
#ifndef MXMETRICS_H_
#define MXMETRICS_H_

#include <stdint.h>

#define MXM_API __attribute__((visibility("default")))

#ifdef __cplusplus
extern "C" {
#endif

enum { MXM_ABI_VERSION = 2, MXM_MAX_DIMS = 8 };

typedef enum {
  MXM_OK = 0,
  /* Nothing was done. Score what mxm_next_batch has, allow for an interrupt, and call again. */
  MXM_BUSY = 1,
  MXM_WAIT = 2, /* The update is queued, and `sync` asks for a wait now. */
  /* These are errors, which mxm_last_error describes. The call changed nothing. */
  MXM_REFUSED = 3,    /* Shapes or arguments that do not fit. */
  MXM_WRONG_TYPE = 4, /* An argument of the wrong type. */
  MXM_BAD_BATCH = 5,  /* Earlier batches were left out. */
  MXM_BAD_STATE = 6,  /* Saved state that is damaged, or another metric's. */
  MXM_BAD_FILE = 7,   /* A file cannot be read or written; see mxm_last_errno. */
  MXM_FAILED = 8,     /* MXNet or the system failed. */
  MXM_WARNS = 16      /* Added to any other status while mxm_take_warnings has something. */
} mxm_status;

/* ---- Values: arguments, results and saved state. ---- */

typedef enum {
  MXM_NONE = 0,
  MXM_FLAG = 1,    /* `number` is 0 or 1 */
  MXM_INTEGER = 2, /* `number` */
  MXM_NUMBER = 3,  /* `number` */
  MXM_TEXT = 4,    /* `size` bytes of UTF-8 */
  MXM_ARRAY = 5,   /* `size` doubles, row-major, with `ndim` and `shape` */
  MXM_LIST = 6,    /* `size` values */
  MXM_MAP = 7,     /* `size` values, each with a `key` */
  MXM_OTHER = 8    /* Anything else that a user passed, as text that names its type. */
} mxm_kind;

typedef struct {
  int32_t kind;
  int32_t ndim;
  const char* key;
  double number;
  const void* data;
  int64_t size;
  int64_t shape[MXM_MAX_DIMS];
} mxm_value;

/* Frees a value that the core gave, with all that is in it. Null is ignored. */
MXM_API void mxm_free_value(const mxm_value* value);

/* ---- Inputs. ---- */

/* MXNet's type flags. */
typedef enum {
  MXM_FLOAT32 = 0, MXM_FLOAT64 = 1, MXM_FLOAT16 = 2, MXM_UINT8 = 3, MXM_INT32 = 4, MXM_INT8 = 5,
  MXM_INT64 = 6, MXM_BOOL = 7, MXM_INT16 = 8, MXM_BFLOAT16 = 12
} mxm_dtype;

/* The array for the spec's input `name`, or for "weights": an MXNet NDArrayHandle or, if that is
 * null, contiguous memory. Host memory is not used once the call has returned. Memory `on_gpu`
 * number `gpu` is used in the order of the CUDA `stream`, as an operator on that stream would. */
typedef struct {
  const char* name; /* It is never freed. */
  void* ndarray;
  const void* data;
  int32_t dtype;
  int32_t ndim;
  int64_t shape[MXM_MAX_DIMS];
  int32_t on_gpu;
  int32_t gpu;
  void* stream;
} mxm_input;

typedef struct mxm_catalogue mxm_catalogue; /* A package's metrics, as data. It is never freed. */
typedef struct mxm_metric mxm_metric;       /* A metric with its state, or a composite of such. */

/* The arguments of one mxm_update, less its inputs. */
typedef struct {
  mxm_metric* metric;
  int64_t input_count;
  double pad;
} mxm_batch;

/* ---- The library. ---- */

MXM_API int64_t mxm_abi_version(void);
MXM_API const char* mxm_last_error(void);
MXM_API int64_t mxm_last_errno(void);
/* A list of {kind, text}. The kind is "nan" or "other". */
MXM_API int mxm_take_warnings(const mxm_value** out);
/* From now on messages reverse shapes, count rows from 1 and spell values as R does. */
MXM_API int mxm_speak_r(void);
/* Finds MXNet's C API in a dlopen handle. Without this call, it is among the global symbols. */
MXM_API int mxm_attach_mxnet(void* library);
/* A list of paths at which libnvrtc may be, in the file system's encoding. */
MXM_API int mxm_suggest_nvrtc(const mxm_value* paths);
/* Threads for a large batch. 0, the default, takes as many as MXNet's operators do. */
MXM_API int mxm_set_threads(const mxm_value* threads);
/* Says that the process was forked before the library was loaded, so that it takes no threads. */
MXM_API int mxm_note_fork(void);
/* {instruction_set: "avx512", "avx2" or "portable", state_bytes: what all metrics' states hold} */
MXM_API int mxm_about(const mxm_value** out);

/* ---- Names. ---- */

/* `json` is a package's catalogue.json. */
MXM_API int mxm_open_catalogue(const char* json, mxm_catalogue** out);
/* For a package that release 52ff666 generated: `data` is as much of that file as the language can
 * tell, and `library` what the package's mxm_catalogue_<package>() returns, or null. */
MXM_API int mxm_open_released(const mxm_value* data, const void* library, mxm_catalogue** out);
/* A metric's entry in that file. */
MXM_API int mxm_describe(mxm_catalogue* catalogue, const char* name, const mxm_value** out);
/* Makes its names known to mxm_find, in place of an earlier package's of the same name. */
MXM_API int mxm_register(mxm_catalogue* catalogue);
/* {package, metric} for a name, an alias or a class name, bare or after its package's. */
MXM_API int mxm_find(const mxm_value* name, const mxm_value** out);
/* For each member of a composite, the list of those `arguments` that go to it. A member is the
 * list of the arguments that it takes or, if it is already made, the map of those that it has. */
MXM_API int mxm_share_arguments(const mxm_value* members, const mxm_value* arguments,
                                const mxm_value** out);
/* The names that a composite reports for members with these. If `warn`, it warns of any change. */
MXM_API int mxm_distinct_names(const mxm_value* names, int64_t warn, const mxm_value** out);

/* ---- A metric's life. ---- */

/* `kernels` is what the package's mxm_kernels_<package>() returns; null leaves it the ndarray back
 * end alone. `arguments` is a map of all that the user gave, or left at its default. */
MXM_API int mxm_create(mxm_catalogue* catalogue, const void* kernels, const char* name,
                       const mxm_value* arguments, mxm_metric** out);
/* A composite, which shares the states of `members`. */
MXM_API int mxm_compose(mxm_metric* const* members, int64_t count, mxm_metric** out);
/* Updates still queued finish harmlessly. It waits only for a GPU stream that no other metric uses. */
MXM_API void mxm_free(mxm_metric* metric);
/* {name, backend: the one in use, arguments: as checked, classes: a list or none, key}. Metrics with
 * equal keys can use one another's state. Not for a composite. */
MXM_API int mxm_settings(mxm_metric* metric, const mxm_value** out);

/* ---- Updates. ---- */

/* Scores or queues one batch, less its last `pad` rows. The members of a composite share one pass.
 * Predictions in host memory are read before this returns. MXM_BUSY is the bound on run-ahead. */
MXM_API int mxm_update(mxm_metric* metric, const mxm_input* inputs, int64_t count, double pad);
/* The same for the NDArrayHandles of `label`, which may be null, and `pred`: less to marshal. */
MXM_API int mxm_update_pair(mxm_metric* metric, void* label, void* pred);
/* Several updates, or none if one is refused. Each takes the next of `inputs`. */
MXM_API int mxm_update_all(const mxm_batch* batches, int64_t count, const mxm_input* inputs);
/* Refuses what mxm_update would, and counts nothing. For each single metric, how the batch lines
 * up: {samples, classes, inner, indices: whether predictions are class indices}. */
MXM_API int mxm_check(mxm_metric* metric, const mxm_input* inputs, int64_t count, double pad,
                      const mxm_value** out);

/* The ndarray back end. The core queues, checks and arranges a batch as for the kernels, and the
 * language then runs the metric's mx.nd formula on it. This gives the next such batch, or none:
 * {member: the single metric's position, ticket, device, arguments, indices, sizes: of each axis,
 * arrays}. `arrays` has each input, `weight` and `counted`, along sample, step and class. Samples
 * that are left out are gone, and `counted` is 0 for an ignored step. For a program, they have
 * `present` in its place, which is as the label, a missing entry is NaN, and every array has a
 * dimension for each of the entry's batch_axes. Rows of labels also have `entry weight`. A batch
 * stays next until mxm_add_scored. */
MXM_API int mxm_next_batch(mxm_metric* metric, const mxm_value** out);
/* `cells` are the batch's slots in order, each row-major and less the per_batch ones, or the text
 * of the error that scoring it gave, after which it may be next again. A `keep` slot has the sample
 * axis first, and `moments` has its fields last. Does nothing if `ticket` is no longer next. */
MXM_API int mxm_add_scored(mxm_metric* metric, const mxm_value* ticket, const mxm_value* cells);
/* Runs an operator that NDArray lacks, by its name in the IR, along the one or two `dimensions`.
 * `arrays` is a list. They and the result have as many dimensions, and size 1 broadcasts. */
MXM_API int mxm_apply(const char* name, const mxm_value* arrays, const mxm_value* dimensions,
                      const mxm_value** out);

/* MXM_OK once the updates queued so far have been scored. After MXM_BUSY, call it with `again` set
 * to go on waiting for the same ones. A wait for a GPU is never MXM_BUSY. The functions below see
 * only updates that have been scored. */
MXM_API int mxm_wait(mxm_metric* metric, int64_t again);
/* MXM_BAD_BATCH if batches were left out. */
MXM_API int mxm_raise_faults(mxm_metric* metric);
/* Says that that error is on its way to the user. An interrupt before this leaves it to be raised. */
MXM_API int mxm_forget_faults(mxm_metric* metric);

/* ---- Results. ---- */

/* LOCAL: since the last reset of either kind. EARLIER: what local resets set aside. GLOBAL: both. */
typedef enum { MXM_LOCAL = 0, MXM_EARLIER = 1, MXM_GLOBAL = 2 } mxm_window;

/* Forgets everything, queued updates and faults too. Needs no wait. */
MXM_API int mxm_reset(mxm_metric* metric);
MXM_API int mxm_reset_local(mxm_metric* metric);
/* The names of the devices that have an accumulator. */
MXM_API int mxm_devices(mxm_metric* metric, const mxm_value** out);

/* These three are not for a composite. */
MXM_API int mxm_samples(mxm_metric* metric, int64_t window, const mxm_value** out);
/* A number, an array or a map of those. A warning calls the metric `name`; none warns of nothing. */
MXM_API int mxm_result(mxm_metric* metric, int64_t window, const mxm_value* name,
                       const mxm_value** out);
/* {samples, nans, classes, slots: a map of arrays, empty while they await the classes} */
MXM_API int mxm_slots(mxm_metric* metric, int64_t window, const mxm_value** out);

/* ---- All the data at once, as docs/evaluating.md has it. No metric's own state changes. ---- */

/* The list of classes that these inputs suggest to a single metric, or none if it needs none. */
MXM_API int mxm_suggest_classes(mxm_metric* metric, const mxm_input* inputs, int64_t count,
                                const mxm_value** out);
/* Starts to evaluate the members of a composite. The inputs are in host memory, and must stay as
 * they are until the end. Beside the metrics' own, they may be ":baseline", ":query" and any number
 * of ":by", as ":by 1" and so on. `options` are {names: one for each member, missing,
 * table: whether to make one, intervals, replicates, seed}. */
MXM_API int mxm_evaluate(mxm_metric* metric, const mxm_input* inputs, int64_t count,
                         const mxm_value* options);
/* Works on that for a moment, and gives the share that is done or, at the end, {values: each
 * member's result unless there is a table, table: {metric, group, value, low, high, samples,
 * undefined: replicates without a value}}. A group is its first row, or -1 for all rows. */
MXM_API int mxm_proceed(mxm_metric* metric, const mxm_value** out);

/* ---- Saved state, as docs/state.md has it. A refusal leaves every member as it was. ---- */

MXM_API int mxm_state(mxm_metric* metric, const mxm_value** out);
/* Adds a state to the metric's own or, if `replace`, puts it in its place. */
MXM_API int mxm_restore(mxm_metric* metric, const mxm_value* state, int64_t replace);
/* `path` is text in the file system's encoding. */
MXM_API int mxm_save(const mxm_value* state, const mxm_value* path);
MXM_API int mxm_read(const mxm_value* path, const mxm_value** out);
/* Reads a state and puts it in the place of the metric's own. */
MXM_API int mxm_load(mxm_metric* metric, const mxm_value* path);

/* ---- Refusals whose cause only a language can see. ---- */

typedef enum {
  MXM_PAD_TYPE = 0,       /* `what` was given as pad, and is no number. */
  MXM_FOREIGN_BATCH = 1,  /* The member named `what` is not generated, and got weights or pad. */
  MXM_FOREIGN_STATE = 2,  /* Likewise, and its state was asked for. */
  MXM_RENAMED_SEVERAL = 3 /* A member that is a composite was given the name `what`. */
} mxm_cause;

MXM_API int mxm_refuse(int64_t cause, const mxm_value* what);

#ifdef __cplusplus
}
#endif
#endif /* MXMETRICS_H_ */
