\name{mx.metric.list}
\alias{mx.metric.list}
\title{List the metrics}
\description{
  Lists the metrics of this package, and of the generated packages and specs that are loaded.
}
\usage{
mx.metric.list(pattern = "")
}
\arguments{
  \item{pattern}{A regular expression that the name, an alias or the summary must match, in any
    case.}
}
\value{
  A data frame with the columns \code{name}, \code{direction}, \code{summary}, \code{aliases} and
  \code{package}. It prints one line for each metric; \code{as.data.frame} shows all of it.
}
\seealso{\code{\link{mx.metric.create}} takes these names.}
\examples{
mx.metric.list("calibration")
}
