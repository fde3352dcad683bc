"""GeoJSON polygons as the catalogue keeps them: a point inside, and corners in metres from it."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import polars as pl
import shapely

from wayfold.core.places.catalogue import CORNER
from wayfold.core.places.lookup import METRES_PER_DEGREE

_TOLERANCE_DEGREES = 0.5 / METRES_PER_DEGREE


def areas_of(geometries: Sequence[bytes]) -> pl.DataFrame:
    """`lat`, `lon`, `radius_m` and `corners` of each. One that encloses nothing has no corners."""
    with np.errstate(all="ignore"):
        areas = shapely.from_geojson(np.array(geometries, object), on_invalid="ignore")
        areas = shapely.make_valid(areas, method="structure", keep_collapsed=False)
        areas = shapely.simplify(areas, _TOLERANCE_DEGREES)
        centres = np.zeros((len(areas), 2))
        points, located = shapely.get_coordinates(shapely.point_on_surface(areas), return_index=True)
        centres[located] = points
        polygons, area_of_polygon = shapely.get_parts(areas, return_index=True)
        rings, polygon_of_ring = shapely.get_rings(polygons, return_index=True)
        points, ring_of_point = shapely.get_coordinates(rings, return_index=True)

        area_of_ring = area_of_polygon[polygon_of_ring]
        area_of_point = area_of_ring[ring_of_point]
        east, north = (points - centres[area_of_point]).T
        east_m = (
            ((east + 180) % 360 - 180) * METRES_PER_DEGREE * np.cos(np.radians(centres[area_of_point, 1]))
        )
        north_m = north * METRES_PER_DEGREE
        radius_m = np.zeros(len(areas))
        np.maximum.at(radius_m, area_of_point, np.hypot(east_m, north_m))
        corners = np.full(len(points) + len(rings), np.nan, CORNER)
        spaced = np.arange(len(points)) + ring_of_point  # leaves a NaN after each ring
        corners["east_m"][spaced], corners["north_m"][spaced] = east_m, north_m

    counts = np.bincount(np.concatenate([area_of_point, area_of_ring]), minlength=len(areas))
    outlines = [corners[start:end].tobytes() for start, end in pairwise([0, *np.cumsum(counts).tolist()])]
    return pl.DataFrame(
        {"lat": centres[:, 1], "lon": centres[:, 0], "radius_m": radius_m, "corners": outlines},
        schema_overrides={"corners": pl.Binary},
    )
