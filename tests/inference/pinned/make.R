# Writes what spatstat's rhohat and pcfinhom make of bei. Run it here with `Rscript make.R`.
# The pinned numbers come from spatstat.explore 3.0-6.
suppressMessages(library(spatstat))
set.seed(1)
images <- list(elevation = bei.extra$elev, slope = bei.extra$grad)
bandwidths <- list(elevation = 1.5, slope = 0.012)

# Given an image, rhohat interpolates between cells; this function gives each cell's own value.
curves <- lapply(names(images), function(layer) {
  in_cell <- function(x, y) lookup.im(images[[layer]], x + 1e-6, y + 1e-6)
  rho <- rhohat(bei, in_cell, method = "ratio", bw = bandwidths[[layer]], n = 256, dimyx = c(400, 800))
  data.frame(layer, value = signif(rho[[1]], 6), relative = signif(rho$rho / intensity(bei), 5))
})
write.csv(do.call(rbind, curves), "rhohat.csv", row.names = FALSE, quote = FALSE)

lambda <- exp(0.02 * images$elevation + 6 * images$slope)[bei]
pairs <- pcfinhom(bei, lambda, r = seq(0, 100, 0.125), bw = 2, correction = "translate", normpower = 2)
kept <- pairs$r %in% seq(6, 100, 2)
write.csv(data.frame(distance = pairs$r[kept], correlation = signif(pairs$trans[kept], 5)),
          "pcfinhom.csv", row.names = FALSE, quote = FALSE)
