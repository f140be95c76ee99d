# Write spatstat.data's bei and gorillas as CSV files, for export.py.
library(spatstat.data)
folder <- commandArgs(trailingOnly = TRUE)[1]
options(digits = 15)
put <- function(table, name) write.csv(table, file.path(folder, paste0(name, ".csv")), row.names = FALSE)
put_image <- function(image, name) {
  cells <- expand.grid(y = image$yrow, x = image$xcol)
  put(data.frame(cells, value = as.numeric(image$v), class = as.character(image$v)), name)
}
put(data.frame(x = bei$x, y = bei$y), "trees")
put_image(bei.extra$elev, "bei-elevation")
put_image(bei.extra$grad, "bei-slope")
put(data.frame(x = gorillas$x, y = gorillas$y, gorillas$marks), "nests")
put(as.data.frame(gorillas$window$bdry[[1]][c("x", "y")]), "boundary")
for (name in names(gorillas.extra)) put_image(gorillas.extra[[name]], paste0("gorillas-", name))
