\name{mx.metric.evaluate}
\alias{mx.metric.evaluate}
\alias{mx.metric.score}
\alias{plot.mxmetrics_table}
\title{Evaluate a model: one call, groups and intervals}
\description{
  \code{mx.metric.score} gives a metric's value on all the data. \code{mx.metric.evaluate} gives a
  data frame of metrics, for all rows and for each group, with bootstrap intervals. Both take the
  classes from the data and use exact curves, unless the arguments say otherwise.
}
\usage{
mx.metric.score(.metric, label, pred, ..., weights = NULL, query = NULL,
                missing = "refuse")

mx.metric.evaluate(.metric, label, pred, ..., weights = NULL, by = NULL,
                   query = NULL, baseline = NULL, intervals = NULL,
                   replicates = 1000, seed = 0, missing = "refuse",
                   progress = TRUE)

\method{plot}{mxmetrics_table}(x, ...)
}
\arguments{
  \item{.metric}{A name or a metric, or a vector or list of those. Names in the list rename them.}
  \item{label, pred}{Vectors, factors, text, arrays or data frames. Of two classes, the second is
    positive. A matrix has a row for each sample, like a data frame, unless only its columns fit
    the labels or only its row names are the classes. An \code{MXNDArray} or an array of more
    dimensions has its samples last, as in \code{update}, and so has a matrix of labels beside it.
    Scores that are named for the classes, numbers too, are read by name.}
  \item{\dots}{Arguments for each metric that takes them, and further inputs. For \code{plot},
    graphical parameters. Beside an argument such as \code{p}, give \code{pred} by name.}
  \item{weights}{One for each row.}
  \item{by}{A vector that gives each row's group, or several as a list or a data frame.}
  \item{query}{For flat ranking data, a vector that says which list each row is in.}
  \item{baseline}{Another model's predictions. Each value is then that of \code{pred} less that of
    these, and its interval is paired.}
  \item{intervals}{The level of percentile bootstrap intervals, such as 0.95. Rows, or queries, are
    resampled as wholes, within each group.}
  \item{replicates}{How many resamples they come from.}
  \item{seed}{Fixes the resamples, which are the same in Python and on any number of threads.
    \code{set.seed} has no effect on them.}
  \item{missing}{\code{"refuse"} a row with \code{NA}, or \code{"drop"} it for every metric.}
  \item{progress}{Whether a long run shows how far it is.}
  \item{x}{A result of \code{mx.metric.evaluate}, or some of its rows.}
}
\value{
  \code{mx.metric.score} gives the value or, for several metrics, a named vector or list.

  \code{mx.metric.evaluate} gives a data frame with the columns \code{metric}, \code{group},
  \code{value}, \code{low}, \code{high} and \code{samples}. A value with several numbers has a row
  for each, such as \code{recall[setosa]}. The group of all rows is \code{"(all)"}. The attribute
  \code{undefined} counts each row's replicates that had no value, of which it also warns.
}
\examples{
fit <- glm(am ~ wt, binomial, mtcars)
mx.metric.score("auroc", mtcars$am, fitted(fit))

table <- mx.metric.evaluate(c("accuracy", "logloss"), mtcars$am, fitted(fit),
                            by = mtcars$cyl, intervals = 0.95)
table
plot(table)
}
