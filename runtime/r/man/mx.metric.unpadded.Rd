\name{mx.metric.unpadded}
\alias{mx.metric.unpadded}
\title{Leave out the padded rows of the last batch}
\description{
  Iterators fill the last batch with repeated samples, and MXNet's loops score those too. This
  metric asks the iterator in use for its \code{num.pad()} and leaves them out, on any number of
  devices. It works in \code{mx.model.buckets} and \code{mx.model.FeedForward.create}, also when its
  \code{update} is wrapped; in your own loop, pass \code{pad} to \code{update}.
}
\usage{
mx.metric.unpadded(.metric, ...)
}
\arguments{
  \item{.metric, \dots}{As for \code{\link{mx.metric.create}}. A stock or custom metric, or one
    whose functions were replaced, is given each batch without its padded rows.}
}
\value{An \code{\link{mx.metric}}.}
