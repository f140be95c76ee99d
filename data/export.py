"""Remake the example files from R's spatstat.data: python data/export.py"""

import subprocess
import tempfile
from pathlib import Path
from xml.etree import ElementTree

import geopandas as gpd
import numpy as np
import pandas as pd
import rasterio
import shapely

DATA = Path(__file__).parent
UTM_32N = "EPSG:32632"


def write_raster(cells: pd.DataFrame, path: Path, crs: str | None) -> None:
    table = cells.pivot(index="y", columns="x", values="value").iloc[::-1]
    (height, width), x, y = table.shape, table.columns, table.index
    dx, dy = (x[-1] - x[0]) / (width - 1), (y[0] - y[-1]) / (height - 1)
    is_categorical = not pd.api.types.is_numeric_dtype(cells["class"])
    dtype, nodata = ("uint8", 0) if is_categorical else ("float32", -9999)
    transform = rasterio.Affine(dx, 0, x[0] - dx / 2, 0, -dy, y[0] + dy / 2)
    with rasterio.open(
        path, "w", "GTiff", width, height, 1, crs, transform, dtype, nodata, compress="deflate"
    ) as raster:
        raster.write(np.asarray(table.fillna(nodata), dtype=dtype), 1)
    if is_categorical:
        root = ElementTree.Element("PAMDataset")
        band = ElementTree.SubElement(root, "PAMRasterBand", band="1")
        names = ElementTree.SubElement(band, "CategoryNames")
        for name in ["", *cells.groupby("value")["class"].first()]:
            ElementTree.SubElement(names, "Category").text = name
        ElementTree.indent(root)
        ElementTree.ElementTree(root).write(f"{path}.aux.xml")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["Rscript", DATA / "export.R", folder], check=True)
        tables = {path.stem: pd.read_csv(path) for path in Path(folder).iterdir()}
    for example, crs in (("bei", None), ("gorillas", UTM_32N)):
        (DATA / example).mkdir(exist_ok=True)
        for name, cells in tables.items():
            if name.startswith(f"{example}-"):
                write_raster(cells, DATA / f"{name.replace('-', '/')}.tif", crs)
    tables["trees"].to_csv(DATA / "bei/trees.csv", index=False)
    nests = tables["nests"]
    places = gpd.points_from_xy(nests.pop("x"), nests.pop("y"), crs=UTM_32N)
    gpd.GeoDataFrame(nests, geometry=places).to_file(DATA / "gorillas/nests.gpkg")
    boundary = gpd.GeoSeries([shapely.Polygon(tables["boundary"].to_numpy())], crs=UTM_32N)
    boundary.to_file(DATA / "gorillas/boundary.gpkg")


if __name__ == "__main__":
    main()
