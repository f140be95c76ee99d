# Writes the synthetic images and events in this folder, and what spatstat's sdr makes of them.
# Run it here with `Rscript make.R`. The pinned numbers come from spatstat.explore 3.0-6.
suppressMessages(library(spatstat))
set.seed(1)

side <- 20
centres <- expand.grid(y = 1:side - 0.5, x = 1:side - 0.5)
x <- centres$x / side
y <- centres$y / side
noise <- function() rnorm(side^2, sd = 0.3)
layers <- round(data.frame(
  a = sin(5 * x) + y + noise(),
  b = 100 + 20 * (cos(7 * y) + x + noise()),
  c = exp(sin(9 * x * y) + noise()),
  d = x - y + noise()
), 3)

# Events keep clear of cell lines, where rules for ties may differ.
z <- scale(layers)
cell <- sample(side^2, 150, replace = TRUE, prob = exp(0.8 * z[, "a"] - 0.7 * z[, "b"]^2))
events <- data.frame(
  x = round(centres$x[cell] + runif(150, -0.45, 0.45), 4),
  y = round(centres$y[cell] + runif(150, -0.45, 0.45), 4),
  pixel = cell - 1
)

images <- lapply(layers, function(values) {
  im(matrix(values, side, side), xrange = c(0, side), yrange = c(0, side))
})
pattern <- ppp(events$x, events$y, c(0, side), c(0, side))
write.csv(cbind(centres[c("x", "y")], layers), "pixels.csv", row.names = FALSE, quote = FALSE)
write.csv(events, "events.csv", row.names = FALSE, quote = FALSE)

# One row a direction, leading ones first. TSE takes one direction from each of its two stages.
directions <- lapply(c("SIR", "SAVE", "DR", "NNIR", "TSE"), function(method) {
  count <- if (method %in% c("SIR", "TSE")) 1 else 3
  basis <- as.matrix(sdr(pattern, images, method = method, Dim1 = count, Dim2 = 1)$B)
  data.frame(method = method, setNames(as.data.frame(t(basis)), names(layers)))
})
write.csv(do.call(rbind, directions), "directions.csv", row.names = FALSE, quote = FALSE)
