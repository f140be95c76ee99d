"""Rasters from GDAL's formats, NetCDF and xarray, and to GeoTIFF. Importing these loads GDAL."""
