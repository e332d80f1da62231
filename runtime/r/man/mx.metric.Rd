\name{mx.metric}
\alias{mx.metric}
\title{What every metric can do}
\description{
  A metric is a list of functions, as MXNet's training loops expect. It holds no counts: those are
  in a state, so one metric serves training and evaluation at once. A state is changed in place.
}
\section{Functions}{
  \describe{
    \item{\code{init()}}{A new, empty state.}
    \item{\code{update(label, pred, state, weights = NULL, pad = 0, ...)}}{Scores a batch and
      returns the state. Work on an \code{MXNDArray} is only queued. \code{weights} has one number for each
      sample, and \code{pad} leaves out the last samples of the batch. The spec's other inputs
      are given by name.}
    \item{\code{get(state)}}{Waits, and returns \code{list(name, value)} for all samples seen.
      More than one number can be \link[=plot.mxmetrics_result]{printed, plotted and tabulated}.}
    \item{\code{wait(state)}}{Waits for the queued updates.}
    \item{\code{devices(state)}}{The devices that have an accumulator, such as \code{"cpu(0)"}.}
    \item{\code{state_dict(state)}, \code{load_state_dict(dict)}}{A state as plain data, and a new
      state from that. \code{saveRDS} keeps the plain data but not a state.}
    \item{\code{merge(state, other)}}{Adds another state, or its plain data, to \code{state}.}
    \item{\code{save(state, path)}, \code{load(path)}}{Writes a file that Python reads too, and
      makes a new state from one.}
  }
  The elements \code{direction} and \code{range} are those of the spec.
}
\section{Inputs}{
  An input is an \code{MXNDArray}, or a numeric, integer or logical array, with the samples along
  its last dimension: scores for N samples and C classes are a C by N matrix. Classes count from 0.
  A factor stands for the positions of its levels, which must be the same in labels, in predictions
  and in every batch. With \code{classes}, factors and text stand for the classes that they spell.
  Scores that are named for the classes, with or without \code{.pred_}, are read by name.
  A data frame has a row for each sample. A list holds one array, or one sample
  in each element. \code{NA} counts as \code{NaN}.
}
\section{Conditions}{
  \code{update} refuses wrong shapes and types at once. A batch with bad data is left out whole, and
  the next wait raises an error of class \code{mxmetrics_bad_batch}. A state that does not fit the
  metric raises \code{mxmetrics_state_error}. \code{NaN} among the predictions makes the value
  \code{NaN}, with a warning of class \code{mxmetrics_nan}. A warning of class
  \code{mxmetrics_misleading} says, once, that a value may not be the one that was meant.
}
\seealso{\code{\link{mx.metric.create}}, \code{\link{mx.metric.feed}},
  \code{\link{mx.metric.unpadded}}}
