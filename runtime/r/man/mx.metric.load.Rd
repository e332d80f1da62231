\name{mx.metric.load}
\alias{mx.metric.load}
\title{Build your own metrics from a spec}
\description{
  Compiles the metrics of a YAML spec and returns them. \code{\link{mx.metric.create}} then knows
  their names too.
}
\usage{
mx.metric.load(...)
}
\arguments{
  \item{\dots}{Paths of YAML files, or of folders of them. They share their definitions.}
}
\details{
  It needs a C++ compiler and the command \code{metricgen}, which \code{pip install .} installs from
  metricgen's source folder. If that is not on the \env{PATH}, give its path in
  \code{options(mxmetrics.metricgen = )}. \code{metricgen init my.yaml} writes a spec to start from.
  A spec with mistakes raises an error that lists them all.

  Builds are kept by content in the folder that \env{MXMETRICS_CACHE} names, by default
  \file{~/.cache/mxmetrics}, which Python shares. Call it again after an edit; metrics that are
  already made keep their formula. One from \code{readRDS} works once the same spec is loaded.
}
\value{
  A list with a function for each metric, by its name in the spec. Like \code{mx.metric.f1}, each is
  an \code{\link{mx.metric}} as it is, and can be called to change its arguments.
}
\examples{
\dontrun{
system("metricgen init my.yaml")
my <- mx.metric.load("my.yaml")
metric <- my$within_tolerance(tolerance = 1)
metric$get(metric$update(c(1, 2), c(1.5, 4), metric$init()))
}
}
