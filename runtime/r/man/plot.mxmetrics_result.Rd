\name{plot.mxmetrics_result}
\alias{plot.mxmetrics_result}
\title{Plot a metric's result}
\description{Draws the heatmap or the curve that the metric's spec describes.}
\usage{
\method{plot}{mxmetrics_result}(x, ...)
}
\arguments{
  \item{x}{What the metric's \code{get} returned.}
  \item{\dots}{Graphical parameters, such as \code{main} or \code{col}.}
}
\value{\code{x}, invisibly.}
