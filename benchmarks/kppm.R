# For each species in the folder's trees.csv, prints the seconds that kppm and vcov take on layers.csv,
# and the p-value of Wald's test of all layers.
suppressMessages(library(spatstat))
folder <- commandArgs(TRUE)[1]
trees <- read.csv(file.path(folder, "trees.csv"))
images <- as.im(read.csv(file.path(folder, "layers.csv")))
trend <- reformulate(names(images))
for (own in split(trees, trees$sp)) {
  pattern <- suppressWarnings(ppp(own$x, own$y, c(0, 1000), c(0, 500)))
  start <- Sys.time()
  fit <- suppressWarnings(kppm(pattern, trend, "Thomas", covariates = images))
  covariance <- suppressWarnings(vcov(fit))[-1, -1]
  seconds <- as.numeric(Sys.time() - start, units = "secs")
  slopes <- coef(fit)[-1]
  cat(seconds, pchisq(slopes %*% solve(covariance, slopes), length(slopes), lower.tail = FALSE), "\n")
}
