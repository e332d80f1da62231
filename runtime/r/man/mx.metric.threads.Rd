\name{mx.metric.threads}
\alias{mx.metric.threads}
\title{Set the number of threads for large batches}
\description{Applies to every fused kernel in the process. It never changes a value.}
\usage{
mx.metric.threads(threads)
}
\arguments{
  \item{threads}{How many. 0, which is the initial setting, takes as many as MXNet's operators do.}
}
\value{\code{NULL}, invisibly.}
\examples{
mx.metric.threads(0)
}
