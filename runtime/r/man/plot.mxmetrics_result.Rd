\name{plot.mxmetrics_result}
\alias{plot.mxmetrics_result}
\alias{print.mxmetrics_result}
\alias{as.data.frame.mxmetrics_result}
\title{Print, plot and tabulate results}
\description{
  Methods for what a metric's \code{get} returns, if that is more than one number. They show the
  names of the classes, which come from \code{classes} or from the levels of a factor.
}
\usage{
\method{print}{mxmetrics_result}(x, digits = 4, ...)

\method{plot}{mxmetrics_result}(x, ..., legend = NULL)

\method{as.data.frame}{mxmetrics_result}(x, ...)
}
\arguments{
  \item{x}{What the metric's \code{get} returned, or a curve from \code{\link{mx.metric.score}}.}
  \item{digits}{Significant digits.}
  \item{\dots}{For \code{plot}, further results to draw with it, and graphical parameters such as
    \code{main} or \code{col}.}
  \item{legend}{A name for each result. The default is their variables' names.}
}
\details{
  \code{print} sums up a curve or a large array in a few lines; \code{x$value} has every number.

  \code{plot} draws curves as lines, with their areas in the legend, a matrix as a heatmap, and other
  values as bars. Curves with the same axes share a panel, and so do bars; anything else gets its
  own.
}
\value{
  \code{as.data.frame} gives a row for each cell, with the metric's \code{name}, a column for each
  axis, and \code{value} or a column for each output. An axis is a factor of the classes, or else
  positions from 0. A composite's members follow one another, with \code{NA} in the columns that
  they lack. The other two return \code{x}, invisibly.
}
\examples{
label <- factor(mtcars$am, labels = c("automatic", "manual"))
scored <- function(metric, formula) {
  pred <- fitted(glm(formula, binomial, mtcars))
  metric$get(metric$update(label, pred, metric$init()))
}
weight <- scored(mx.metric.roc_curve, am ~ wt)
power <- scored(mx.metric.roc_curve, am ~ hp)
weight
head(as.data.frame(weight))
plot(weight, power)
}
