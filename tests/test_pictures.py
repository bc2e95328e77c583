"""A user's own picture of a digit, from the file to the prediction."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageChops, ImageDraw, ImageFont, ImageOps

from seqnets.data.digit_files import from_picture
from seqnets.messages import UserError


def seven(size=(300, 400), box=(60, 80, 150), pen=14):
    """Opacity of a 7 whose top left corner and height are `box`."""
    left, top, height = box
    ink = Image.new("L", size)
    corners = [(0, 0), (0.7, 0), (0.25, 1)]
    ImageDraw.Draw(ink).line([(left + x * height, top + y * height) for x, y in corners], 255, pen)
    return ink


def painted(ink, pen, paper, mode="RGB"):
    return Image.composite(Image.new(mode, ink.size, pen), Image.new(mode, ink.size, paper), ink)


def photographed(ink, seed=0):
    """Blue ink on dim paper, with uneven light, a hard shadow, grain and a speck."""
    random = np.random.default_rng(seed)
    sheet = painted(ink, (30, 40, 120), (200, 195, 180))
    ImageDraw.Draw(sheet).ellipse([sheet.width - 20, 10, sheet.width - 16, 14], "black")
    light = np.linspace(0.65, 1, ink.width)[None, :, None] * np.ones((ink.height, 1, 1))
    light[: ink.height // 3] *= 0.75
    pixels = np.asarray(sheet) * light + random.normal(0, 4, light.shape)
    return Image.fromarray(pixels.clip(0, 255).astype(np.uint8))


def rotated(path, ink):
    exif = Image.Exif()
    exif[0x0112] = 6  # a phone held upright
    ImageOps.invert(ink).transpose(Image.Transpose.ROTATE_90).save(path, exif=exif)


def with_margin(ink):
    sheet = Image.new("RGBA", (ink.width + 200, ink.height + 200))
    sheet.paste(painted(ink, "black", "white"), (100, 100))
    return sheet


def on_table(ink):
    scene = Image.new("RGB", (ink.width + 50, ink.height + 30), (70, 45, 20))
    scene.paste(painted(ink, "black", "ivory"), (20, 0))
    return scene


def note_on_desk(ink, side, angle):
    note = painted(ink, "navy", "khaki", "RGBA").rotate(angle, Image.Resampling.BICUBIC, True)
    scene = Image.new("RGB", (side, side), (70, 45, 20))
    scene.paste(note, (side // 2 - note.width // 2, side // 2 - note.height // 2), note)
    return scene


def ruled(ink):
    sheet = Image.new("RGB", ink.size, "white")
    for y in range(20, ink.height, 45):
        ImageDraw.Draw(sheet).line([(0, y), (ink.width, y)], (170, 200, 235), 2)
    return Image.composite(Image.new("RGB", ink.size, "navy"), sheet, ink)


def squared(ink):
    sheet = Image.new("RGB", ink.size, (215, 210, 200))
    for at in range(10, max(ink.size), 40):
        ImageDraw.Draw(sheet).line([(0, at), (ink.width, at)], (150, 160, 170), 2)
        ImageDraw.Draw(sheet).line([(at, 0), (at, ink.height)], (150, 160, 170), 2)
    return Image.composite(Image.new("RGB", ink.size, "navy"), sheet, ink)


def on_light_wood(ink):
    stripes = 165 + 20 * np.sin(np.arange(560) / 3)[:, None] * np.ones(700)
    scene = Image.fromarray(stripes.astype(np.uint8))
    scene.paste(painted(ink, 40, 210, "L"), (200, 80))
    return scene


def half_shaded(ink):
    light = Image.new("L", ink.size, 255)
    width, height = ink.size
    corners = [(0, height), (0, height * 2 // 3), (width, height // 4), (width, height)]
    ImageDraw.Draw(light).polygon(corners, 110)
    return ImageChops.multiply(painted(ink, 40, 210, "L"), light)


FORMS = {
    "squared.png": lambda path, _: squared(seven(pen=5)).save(path),
    "pine.png": lambda path, _: on_light_wood(seven(pen=5)).save(path),
    "shadow.png": lambda path, _: half_shaded(seven((400, 300), (150, 70, 160), 3)).save(path),
    "lost-on-note.png": lambda path, _: note_on_desk(seven(box=(140, 180, 40), pen=2), 700, 3).save(
        path
    ),
    "table.jpg": lambda path, ink: on_table(ink).save(path),
    "askew.jpg": lambda path, ink: note_on_desk(ink, 380, 4).save(path),
    "note.jpg": lambda path, ink: note_on_desk(ink, 520, -4).save(path),
    "small-note.jpg": lambda path, ink: note_on_desk(ink, 1100, 3).save(path),
    "ruled.jpg": lambda path, ink: ruled(ink).save(path),
    "dark.png": lambda path, ink: ImageOps.invert(ink).save(path),
    "upper.JPG": lambda path, ink: ImageOps.invert(ink).save(path),
    "exif.jpg": rotated,
    "deep.png": lambda path, ink: Image.fromarray(60_000 - np.uint16(ink) * 200).save(path),
    "deep.tiff": lambda path, ink: Image.fromarray(np.uint16(ink) * 257).save(path),
    "palette.gif": lambda path, ink: painted(ink, "red", "yellow").convert("P").save(path),
    "cmyk.jpg": lambda path, ink: painted(ink, "navy", "white").convert("CMYK").save(path),
    "bits.bmp": lambda path, ink: ink.convert("1").save(path),
    "black-on-clear.png": lambda path, ink: painted(ink, "black", (0,) * 4, "RGBA").save(path),
    "white-on-clear.png": lambda path, ink: painted(ink, "white", (255, 255, 255, 0), "RGBA").save(
        path
    ),
    "clear-margin.png": lambda path, ink: with_margin(ink).save(path),
    "pencil.png": lambda path, ink: painted(ink, 190, 225, "L").save(path),
    "chalk.webp": lambda path, ink: painted(ink, "white", "darkgreen").save(path),
    "photo.jpg": lambda path, ink: photographed(ink).save(path),
    "cropped.png": lambda path, ink: ImageOps.invert(ink.crop(ink.getbbox())).save(path),
    "large.jpg": lambda path, ink: ImageOps.invert(ink.resize((3000, 4000))).save(path),
    "far.png": lambda path, _: ImageOps.invert(seven((2000, 1500), (1700, 90, 75), 7)).save(path),
    "hairline.png": lambda path, _: ImageOps.invert(seven((900, 900), (99, 99, 700), 1)).save(path),
}


@pytest.mark.parametrize("name", FORMS)
def test_every_form_reads_as_the_plain_picture(name, trained):
    FORMS[name](name, seven())
    assert np.corrcoef(from_picture(name).ravel(), from_picture(seven()).ravel())[0, 1] > 0.75
    assert trained.predict(name)[0]["prediction"] == "7"


def as_photo(number, image):
    ink = Image.new("L", (360, 270))
    ink.paste(Image.fromarray(image).resize((150, 150), Image.Resampling.BICUBIC), (number, 90))
    return photographed(ink, number)


def tightly_cropped(number, image):
    ink = Image.fromarray(image).resize((112, 112), Image.Resampling.BICUBIC)
    return ImageOps.invert(ink.crop(ink.point(lambda value: 255 * (value > 99)).getbbox()))


@pytest.mark.parametrize("present", [lambda number, image: image, as_photo, tightly_cropped])
def test_real_digits_score_as_well_as_pictures_as_they_do_as_arrays(present, sample, trained):
    images, labels = sample.test["inputs"][:150], sample.test["labels"][:150]
    records = trained.predict([present(number, x[..., 0]) for number, x in enumerate(images)])
    accuracy = np.mean([int(record["prediction"]) for record in records] == labels)
    direct = trained.model.apply(trained.variables, images / 255).argmax(1)
    assert accuracy >= np.mean(direct == labels) - 0.03


def printed(text, bold=0):
    ink = Image.new("L", (500, 300))
    ImageDraw.Draw(ink).text((50, 50), text, 255, ImageFont.load_default(150), stroke_width=bold)
    return ink


@pytest.mark.parametrize("digit", "025689")
def test_cropped_bold_type_is_not_taken_for_its_paper(digit):
    ink = printed(digit, bold=7)
    cropped = from_picture(ImageOps.invert(ink.crop(ink.getbbox())))
    assert np.corrcoef(cropped.ravel(), from_picture(ink).ravel())[0, 1] > 0.9


@pytest.mark.parametrize("text", ["4", "47", "4     7", "2026"])
def test_several_digits_get_a_notice(text, capsys):
    from_picture(printed(text))
    assert ("several characters" in capsys.readouterr().err) == (len(text) > 1)


def test_bad_pictures_are_named():
    grain = np.random.default_rng(0).normal(200, 5, (300, 400))
    Image.fromarray(grain.astype(np.uint8)).save("grain.png")
    seven().save("whole.jpg")
    Path("cut.jpg").write_bytes(Path("whole.jpg").read_bytes()[:1500])
    Path("photo.heic").write_bytes(b"\0\0\0\x18ftypheic")
    Image.new("RGB", (50, 50), "white").save("blank.png")
    Image.new("RGBA", (50, 50)).save("clear.png")
    Image.new("L", (1, 1)).save("dot.png")
    Image.new("1", (14_000, 14_000)).save("huge.png")
    for name, message in [
        ("cut.jpg", "truncated"),
        ("photo.heic", "JPEG"),
        ("blank.png", "blank"),
        ("grain.png", "blank"),
        ("clear.png", "blank"),
        ("dot.png", "blank"),
        ("huge.png", "limit"),
        ("missing.png", "does not exist"),
    ]:
        with pytest.raises(UserError, match=f"{name}.*{message}"):
            from_picture(name)
