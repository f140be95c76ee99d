# Writes the files that test_r_objects.py reads. Run it in this folder; it needs spatstat.geom.
library(spatstat.geom)

n <- 120
census <- data.frame(gx = 1:n / 4, gy = n:1, sp = rep(c("chêne", NA, "NA", ""), n / 4))
census$site <- iconv(rep("Río", n), "UTF-8", "latin1")
census$form <- factor(rep(c("10", NA, "2"), n / 3), levels = c("2", "10"))
census$seen <- as.Date("2010-02-27") + c(0:2, rep(NA, n - 3))
census$logged <- as.POSIXct("2010-02-27 23:30", tz = "America/Panama")
half <- function(x) x / 2
save(census, half, file = "census.rdata", compress = "xz")
saveRDS(census, "census.rds", compress = "bzip2", version = 2)
saveRDS(data.frame(x = 1, y = 2, sp = "bu\xe8"), "unmarked.rds", version = 2)

ring <- function(x, y) list(x = x, y = y)
plot <- owin(poly = list(ring(c(0, 40, 40, 0), c(0, 0, 20, 20)), ring(c(5, 5, 9, 9), c(5, 9, 9, 5))))
trees <- ppp(c(1, 30), c(2, 15), window = plot, marks = factor(c("elm", "fir")))
wet <- as.im(function(x, y) x - 100 * y, owin(c(0, 60), c(0, 20)), dimyx = c(2, 6))
maps <- solist(wet = wet, zone = cut(wet, c(-2000, -1470, -1000, 0), labels = c("3", "2", "1")))
mask <- owin(c(0, 3), c(0, 2), mask = rbind(c(TRUE, FALSE, TRUE), c(TRUE, FALSE, FALSE)))
save(trees, maps, file = "spatstat.rda")
saveRDS(mask, "mask.rds")

col <- expand.grid(y = seq(0, 10, 5), x = seq(0, 20, 5))
col$elev <- col$x + col$y / 100
saveRDS(list(col = col, mat = matrix(col$elev, 3), xdim = 20, ydim = 10), "elevation.rds")

# The layout that the sf package gives its tables.
sf <- function(kind, ...) {
  shapes <- lapply(list(...), structure, class = c("XY", kind, "sfg"))
  table <- data.frame(id = seq_along(shapes))
  crs <- structure(list(epsg = 32618L, proj4string = NA_character_), class = "crs")
  table$geom <- structure(shapes, class = c(paste0("sfc_", kind), "sfc"), crs = crs)
  structure(table, class = c("sf", "data.frame"), sf_column = "geom")
}
dens <- sf("POINT", c(3, 4), c(NA_real_, NA_real_), c(5, 6))
reserve <- sf("MULTIPOLYGON", list(list(cbind(c(0, 8, 8, 0), c(0, 0, 6, 0)))))
save(dens, reserve, file = "sf.rda")

# A workspace as an analysis leaves it.
stems <- data.frame(x = 1:3, y = 4:6, dbh = c(2, 4, 6))
line <- lm(dbh ~ x, stems)
stems$size <- scale(stems[, "dbh", drop = FALSE])
stems$ends <- cbind(low = 1:3, high = c(7L, NA, 9L))
stems$seen <- strptime(c("2019-12-31 23:30", NA, "2020-07-01 06:00"), "%F %R", tz = "Europe/Oslo")
stems <- cbind(stems, data.frame(dbh = factor(c("3.5", "NULL", "7"))))
save(stems, line, file = "workspace.rda")
