\name{mx.metric.unpadded}
\alias{mx.metric.unpadded}
\title{Leave out the padded rows of the last batch}
\description{
  Iterators fill the last batch with repeated samples, and MXNet's loops score those too. This
  metric asks the iterator in use for its \code{num.pad()} and leaves them out, on any number of
  devices. It works in \code{mx.model.buckets} and \code{mx.model.FeedForward.create}; in your own
  loop, pass \code{pad} to \code{update}.
}
\usage{
mx.metric.unpadded(.metric, ...)
}
\arguments{
  \item{.metric, \dots}{As for \code{\link{mx.metric.create}}, without stock or custom members.}
}
\value{An \code{\link{mx.metric}}.}
