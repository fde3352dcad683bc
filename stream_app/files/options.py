"""The settings that settle what a file leaves open. Each field is a flag and a `WAYFOLD_*` variable."""

from typing import Annotated, Literal, NamedTuple

from msgspec import Meta

DateOrder = Literal["auto", "dmy", "mdy", "ymd"]


class FileOptions(NamedTuple):
    columns: Annotated[
        tuple[str, ...],
        Meta(description="Columns with unusual names, by name or number: user_id=driver,time=3."),
    ] = ()
    as_user: Annotated[
        str, Meta(max_length=256, description="The user of files that name none, in place of the file name.")
    ] = ""
    date_order: Annotated[DateOrder, Meta(description="How to read dates such as 03/04/2024.")] = "auto"
    encoding: Annotated[
        str, Meta(description="The encoding of text files that are not Unicode, such as cp1252.")
    ] = ""
    places: Annotated[
        str, Meta(description="A table or GeoJSON of places, to name stays or to leave private ones out.")
    ] = ""
    separator: Annotated[
        str, Meta(max_length=1, description="The character between cells, if not , ; | tab or space.")
    ] = ""
