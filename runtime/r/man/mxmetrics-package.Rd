\name{mxmetrics-package}
\alias{mxmetrics-package}
\alias{mxmetrics}
\docType{package}
\title{Fast and exact metrics, with or without MXNet}
\description{
  Metrics for classification, regression, ranking, forecasting, segmentation and sequences. Each
  gives the value of all samples, however they were split into batches, and the same value as the
  Python package of the same name.
}
\section{Where to start}{
  \describe{
    \item{Find a metric}{\code{\link{mx.metric.list}} lists them. Each has a help page with its
      formula, such as \code{\link{mx.metric.f1}}.}
    \item{Train with it}{Pass it to MXNet's training loops, or call its \code{update} and
      \code{get} in your own: see \code{\link{mx.metric}}. \code{\link{mx.metric.create}} joins
      several, and \code{\link{mx.metric.unpadded}} leaves out an iterator's padding.}
    \item{Evaluate a model}{\code{\link{mx.metric.score}} gives a value in one call, and
      \code{\link{mx.metric.evaluate}} a table with groups and intervals. Curves, matrices and
      per-class values can be \link[=plot.mxmetrics_result]{printed, plotted and tabulated}.}
    \item{Write your own}{\code{\link{mx.metric.load}} builds a metric from a few lines of YAML.}
  }
}
\section{Layout}{
  As in MXNet, samples lie along an array's last dimension, and classes count from 0. A data frame
  has a row for each sample, and labels may be factors.
}
\seealso{\code{vignette("mxmetrics")}}
\examples{
metric <- mx.metric.create(c("mae", "r2"))
state <- metric$update(cars$dist, fitted(lm(dist ~ speed, cars)), metric$init())
metric$get(state)
}
\keyword{package}
