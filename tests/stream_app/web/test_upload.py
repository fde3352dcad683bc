import tempfile

from aiohttp import FormData

from wayfold.stream_app.web import upload

TRACK = b"time,lat,lon\n" + b"".join(
    b"2024-05-06T08:%02d:00Z,52.52,13.405\n" % minute for minute in range(50)
)


def form(*files):
    data = FormData(quote_fields=False)
    for name, content in files:
        data.add_field("file", content, filename=name)
    return data


async def test_files_name_their_users_and_leave_nothing_on_disk(server, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    reply = await server.call("POST", "/v1/files", data=form(("../Zoë.csv", TRACK), ("bob.csv", TRACK)))
    assert (reply.body["events"], sorted(reply.body["some_users"])) == (100, ["Zoë", "bob"])
    assert "now have 2 visits" in reply.body["outcome"][0]
    assert (await server.read("/v1/users/bob"))["visits"] == 1
    assert [path.name for path in tmp_path.iterdir()] == ["data"]


async def test_a_bad_upload_says_why(server, monkeypatch):
    monkeypatch.setattr(upload, "MAX_UPLOAD_BYTES", 10_000)
    for data, status, cause in [
        (TRACK, 400, "as a form"),
        (form(("a.csv", TRACK), ("a.csv", TRACK)), 400, "same name"),
        (form(("..", TRACK)), 400, "name"),
        (form(("a.csv", 10 * TRACK)), 413, "wayfold send"),
        (form(("notes.txt", b"no events here")), 400, "notes.txt"),
        (form(("odd.csv", b"a,b\n1,2\n")), 400, "`wayfold send` takes these flags"),
    ]:
        reply = await server.call("POST", "/v1/files", data=data)
        assert (
            reply.status == status
            and cause in reply.body["error"]
            and "wayfold-upload" not in reply.body["error"]
        )
