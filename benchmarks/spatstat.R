# Prints the seconds that spatstat's sdr takes for SIR, SAVE and DR, on bei and then on a stack.
suppressMessages(library(spatstat))
set.seed(0)
best <- function(pattern, images, method, repeats) {
  min(replicate(repeats, {
    start <- Sys.time()
    sdr(pattern, images, method = method, Dim1 = 1, predict = TRUE)
    as.numeric(Sys.time() - start, units = "secs")
  }))
}
for (method in c("SIR", "SAVE", "DR")) cat(best(bei, bei.extra, method, 7), "")
stack <- lapply(1:10, function(i) im(matrix(rnorm(4e6), 2000), xrange = c(0, 2000), yrange = c(0, 2000)))
names(stack) <- paste0("layer", 1:10)
pattern <- runifpoint(5000, square(2000))
for (method in c("SIR", "SAVE", "DR")) cat(best(pattern, stack, method, 1), "")
