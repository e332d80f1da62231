\name{mx.metric.feed}
\alias{mx.metric.feed}
\title{Say where a training loop has a metric's inputs}
\description{
  MXNet's loops hand a metric one label and one output. This metric takes its inputs and its weights
  from parts of those two, or from any other input or output of the loop's network.
}
\usage{
mx.metric.feed(.metric, ...)
}
\arguments{
  \item{.metric}{A metric, its name, or a list of those.}
  \item{\dots}{A source for any of \code{label}, \code{pred}, \code{weights} and the metric's further
    inputs. It is \code{"label"} or \code{"pred"}, for what \code{update} is given, or, in
    \code{mx.model.buckets} and \code{mx.model.FeedForward.create}, the name of one of the network's
    inputs or outputs. \code{list(name = 2:5)} is that range of the array's first dimension, and a
    single position drops the dimension.}
}
\value{An \code{\link{mx.metric}}.}
\examples{
# Each sample's label is followed by its weight.
metric <- mx.metric.feed("mae", label = list(label = 1), weights = list(label = 2))
state <- metric$update(cbind(c(1, 3), c(5, 1)), c(2, 10), metric$init())
stopifnot(metric$get(state)$value == 2)
}
